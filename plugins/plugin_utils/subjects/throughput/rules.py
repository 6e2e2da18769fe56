"""Names the port, the host or the leaf that the fabric test has found slow."""

import statistics
from collections import Counter
from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.subjects.probe.api import PROBE_STREAM
from ...core.cluster import Cluster
from ...core.text import name_some
from ..cabling.api import far_end_of
from ..probe.api import Place
from .analysis import Analysis
from .history import analyses, asks_for_test, groups, port_at, ports_to_test
from .variables import ThroughputSettings

SLOW, SLOW_UPLINKS, NOT_MEASURED = "probe-slow", "uplinks-slow", "speed-not-measured"

# Of what link and slot allow, as for the bandwidth level.
_SLOW_BELOW_CEILING = 0.75
# Static routes put some streams on the same uplink, even in a non-blocking fabric.
_SLOW_BELOW_DESIGN = 0.5
_CHECK_THE_HOST = "the IOMMU mode, PCIe ACS and the BIOS's power profile"


def slow_ports(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    tested = Counter(place.host for each in cluster.once(analyses) for place in each.gbps)
    slow: dict[str, list[tuple[Place, Analysis]]] = {}
    for analysis in cluster.once(analyses):
        for place in analysis.slow_ports:
            slow.setdefault(place.host, []).append((place, analysis))
    for name, own in slow.items():
        if len(own) == tested[name] > 1:
            yield name, _slow_host(own)
        else:
            yield from ((name, _slow_port(place, analysis)) for place, analysis in own)


def slow_leaves(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    for analysis in cluster.once(analyses):
        usual = analysis.usual_uplinks
        for place, leaf in analysis.leaf_of.items():
            if usual and leaf in analysis.suspect_leaves:
                name = far_end_of(cluster.hosts[place.host], port_at(cluster, place))
                seen = (
                    f"through the uplinks of {name and name.label}, its ports reach "
                    f"{analysis.uplinks[leaf].gbps_per_port:.3g} Gb/s each when they stream at once"
                )
                wanted = f"about {usual.gbps_per_port:.3g} Gb/s, as on most of {len(analysis.uplinks)} leaves"
                fix = "look for uplinks of that switch that are down, narrow or have errors: linkup fabric shows them"
                code = SLOW_UPLINKS
                if leaf not in analysis.slow_leaves:
                    code, seen = NOT_MEASURED, f"{seen}, and too few partners on other leaves were free to confirm that"
                yield place.host, Finding(code, place.port_name, seen, wanted, fix)


def slow_groups(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """What comparing similar ports cannot show: that all of them are slow."""
    for analysis in cluster.once(analyses):
        ceilings = [member.ceiling for member in analysis.group.members if member.ceiling]
        ceiling = statistics.median_low(ceilings) if ceilings else 0
        for place in analysis.cleared:
            design = ThroughputSettings.of(cluster.hosts[place.host].settings).probe_oversubscription
            if finding := _all_ports_slow(analysis, place, ceiling, design) or _all_leaves_slow(analysis, design):
                yield place.host, finding._replace(subject=place.port_name)


def unmeasured_ports(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """So that a port which the test has left out, or whose stream broke, does not pass for a fast one."""
    if cluster.check_mode or cluster.goal not in ("provision", "validate"):
        return
    if not any(map(asks_for_test, cluster.hosts.values())):
        return
    grouped = {member.place for group in cluster.once(groups) for member in group.members}
    analysis_of = {place: each for each in cluster.once(analyses) for place in each.leaf_of}
    for place, candidate in cluster.once(ports_to_test).items():
        analysis = analysis_of.get(place)
        if analysis and (place in analysis.cleared or place in analysis.slow_ports):
            if not (broken := analysis.broken.get(place)):
                continue
            partners = name_some(list(dict.fromkeys(str(test.partner_of(place)) for test in broken)))
            seen = f"{len(broken)} of its {len(analysis.tests[place])} tests broke off, with {partners}: "
            seen += str(broken[0].failure)
            fix = "check the port's link, and the switches between those ports with linkup fabric; then run again"
        elif not any(candidate.partitions.values()):
            seen, fix = "the port is a full member of no partition", "test it with rdma_probe_level: bandwidth or peer"
        elif place not in grouped:
            seen = "no other host in this run has a similar port: the same model, rate, network and partition"
            fix = "add such a host to the run, or test the port with rdma_probe_level: bandwidth"
        else:
            seen, fix = _why_no_result(cluster, place, analysis), "fix that, and run again"
        severity = ERROR if place in grouped else WARNING
        yield place.host, Finding(NOT_MEASURED, place.port_name, seen, "its speed across the fabric", fix, severity)


def _why_no_result(cluster: Cluster, place: Place, analysis: Analysis | None) -> str:
    results = cluster.hosts[place.host].results_of(PROBE_STREAM)
    own = [port.failure for result in results if (port := result.value.ports.get(place.port_name))]
    tests = analysis.tests.get(place, ()) if analysis else ()
    if failure := next(filter(None, [*reversed(own), *(test.failure for test in tests)]), None):
        return f"the test failed: {failure}"
    if analysis and place in analysis.gbps:
        return f"the port reached only {analysis.gbps[place]:.3g} Gb/s, and no fast partner was free to confirm that"
    return "the test did not reach this port"


def _slow_port(place: Place, analysis: Analysis) -> Finding:
    partners = name_some(list(map(str, analysis.slow_ports[place])))
    seen = f"the port reached at most {analysis.gbps[place]:.3g} Gb/s, also with fast partners: {partners}"
    fix = f"test again while the host is idle; then check the cable, the switch port, the PCIe slot, {_CHECK_THE_HOST}"
    return Finding(SLOW, place.port_name, seen, _usual(analysis), fix)


def _slow_host(own: list[tuple[Place, Analysis]]) -> Finding:
    place, analysis = max(own, key=lambda each: each[1].gbps[each[0]])
    seen = f"all {len(own)} ports are slow, also with fast partners; the best reached {analysis.gbps[place]:.3g} Gb/s"
    return Finding(
        SLOW, WHOLE_HOST, seen, _usual(analysis), f"test again while the host is idle; then check {_CHECK_THE_HOST}"
    )


def _usual(analysis: Analysis) -> str:
    return f"about {analysis.usual_gbps:.3g} Gb/s, the median of {len(analysis.gbps)} similar ports"


def _all_ports_slow(analysis: Analysis, place: Place, ceiling: float, design: float | None) -> Finding | None:
    leaf = analysis.leaf_of[place]
    had_local_test = bool(leaf) and any(
        analysis.leaf_of[test.partner_of(place)] == leaf for test in analysis.tests[place]
    )
    least = ceiling * _SLOW_BELOW_CEILING / (1 if had_local_test else design or 1)
    if max(analysis.gbps[place], analysis.usual_gbps or 0) >= least:
        return None
    seen = (
        f"most of {len(analysis.gbps)} similar ports reach only about {analysis.usual_gbps:.3g} Gb/s across the fabric"
    )
    fix = f"test again while the cluster is idle; then check {_CHECK_THE_HOST}, and on RoCE the switches' flow control"
    if not had_local_test and design is None:
        fix += ". If the fabric is oversubscribed by design, set rdma_probe_oversubscription"
    return Finding(SLOW, "", seen, f"at least {least:.3g} Gb/s, by link and slot", fix)


def _all_leaves_slow(analysis: Analysis, design: float | None) -> Finding | None:
    usual = analysis.usual_uplinks
    if not (design and usual and analysis.usual_gbps):
        return None
    least = analysis.usual_gbps / design * _SLOW_BELOW_DESIGN
    if usual.gbps_per_port >= least:
        return None
    seen = f"across the spines, the ports of most leaves reach {usual.gbps_per_port:.3g} Gb/s each"
    wanted = f"at least {least:.3g} Gb/s with rdma_probe_oversubscription: {design:g}"
    return Finding(SLOW_UPLINKS, "", seen, wanted, "check the spines and the routing engine with linkup fabric")
