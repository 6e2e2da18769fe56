"""Rules about what the probe found. The module itself reports what one host can tell alone."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.probe.api import PROBE
from ....module_utils.subjects.probe.ceiling import too_slow
from ....module_utils.subjects.probe.facts import PROBE_FACTS
from ...core.cluster import Cluster
from .loopback import early_probes, probed_hosts, probed_ports
from .pairing import Place

SLOW_BELOW_MEDIAN = 0.8
FEWEST_TO_COMPARE = 3


def ports_left_out(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """The wanted ports that the probe did not try, such as one whose link came up only afterwards."""
    probes = probed_hosts(cluster)
    for name, host in cluster.hosts.items():
        if any(result.value.ports is not None for result in host.results_of(PROBE)) and name in probes:
            seen, tried = "the port was not there, or had no link, when the probe ran", set(probes[name].ports)
        elif PROBE_FACTS.of(host.first_survey).quick and name not in probes:
            seen, tried = "the probe at the start of the run does not count, and the port was not probed again", set()
        else:
            # No probe was meant to run, or it crashed and has an error of its own.
            continue
        for port, _, _ in host.wanted_ports:
            if port.name not in tried:
                yield name, Finding("probe-failed", port.name, seen, "bytes moved through the port", "run again")


def early_findings(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Those of the first survey's probe. Wrong bytes count even if a later probe has passed."""
    counted = early_probes(cluster)
    for name, host in cluster.hosts.items():
        quick = PROBE_FACTS.of(host.first_survey).quick
        for finding in quick.findings if quick else ():
            if name in counted or finding.code == "data-corrupted":
                yield name, finding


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
