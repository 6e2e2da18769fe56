"""Rules about what the probe found. The module itself reports what one host can tell alone."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.probe.api import PROBE
from ....module_utils.subjects.probe.ceiling import too_slow
from ...core.cluster import Cluster
from .loopback import probed_hosts, probed_ports
from .pairing import Place

SLOW_BELOW_MEDIAN = 0.8
FEWEST_TO_COMPARE = 3


def ports_left_out(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """The wanted ports that the probe did not try, such as one whose link came up only afterwards."""
    for name, probed in probed_hosts(cluster).items():
        host = cluster.hosts[name]
        # A module that crashed has an error of its own.
        has_run = any(result.value.ports is not None for result in host.results_of(PROBE))
        for port, _, _ in host.wanted_ports if has_run else ():
            if port.name not in probed.ports:
                seen = "the port was not there, or had no link, when the probe ran"
                yield name, Finding("probe-failed", port.name, seen, "bytes moved through the port", "run again")


def slower_than_similar_ports(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Similar ports have the same model, mode and rate, and shared their card with as many others."""
    speeds = {
        place: port.bandwidth_gbps for place, port in probed_ports(cluster).items() if port.bandwidth_gbps is not None
    }
    if not speeds:
        return
    similar: dict[Hashable, list[Place]] = defaultdict(list)
    for host in cluster.hosts.values():
        measured = [port for port in host.survey.ports if Place(host.name, port.device, port.port) in speeds]
        sharing = Counter(port.card for port in measured)
        for port in measured:
            kind = (port.model, port.link_layer, port.rate_gbps, sharing[port.card])
            similar[kind].append(Place(host.name, port.device, port.port))
    for places in similar.values():
        usual = statistics.median_high(speeds[place] for place in places)
        for place in places if len(places) >= FEWEST_TO_COMPARE else ():
            if speeds[place] < usual * SLOW_BELOW_MEDIAN:
                wanted = f"about {usual:.3g} Gb/s, the median of {len(places)} similar ports"
                yield place.host, too_slow(place.port_name, speeds[place], wanted)
