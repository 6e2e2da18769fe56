"""Rules about what the probe found. Those that one host can judge alone are raised by the module."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.probe.ceiling import too_slow
from ...core.cluster import Cluster, Host
from .pairing import Place
from .peers import entries, standing_probes

SLOWER_THAN_ITS_LIKE = 0.8
FEWEST_TO_COMPARE = 3


def ports_left_out(host: Host) -> Iterator[Finding]:
    """Such as a port whose link came up only after the probe."""
    runs = [result.values["ports"] for result in standing_probes(host) if "ports" in result.values]
    tried = {(entry["device"], entry["port"]) for run in runs for entry in run}
    for port, _, _ in host.wanted_ports if runs else ():
        if (port.device, port.port) not in tried:
            seen = "the port was not there, or had no link, when the probe ran"
            yield Finding("probe-failed", port.name, seen, "bytes moved through the port", "run again")


def slower_than_their_like(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Alike are ports of one model, mode and rate that shared their card with as many others."""
    speeds = {place: entry["bandwidth_gbps"] for place, entry in entries(cluster).items() if "bandwidth_gbps" in entry}
    alike: dict[Hashable, list[Place]] = defaultdict(list)
    for host in cluster.hosts.values():
        measured = [port for port in host.survey.ports if Place(host.name, port.device, port.port) in speeds]
        sharing = Counter(port.card for port in measured)
        for port in measured:
            kind = (port.model, port.link_layer, port.rate_gbps, sharing[port.card])
            alike[kind].append(Place(host.name, port.device, port.port))
    for places in alike.values():
        usual = statistics.median_high(speeds[place] for place in places)
        for place in places if len(places) >= FEWEST_TO_COMPARE else ():
            if speeds[place] < usual * SLOWER_THAN_ITS_LIKE:
                wanted = f"about {usual:.3g} Gb/s, the median of {len(places)} like ports"
                yield place.host, too_slow(place.port_name, speeds[place], wanted)
