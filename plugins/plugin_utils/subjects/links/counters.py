"""The rule about a link that drops or corrupts packets."""

from collections.abc import Iterator

from ....module_utils.base.finding import INFO, WARNING, Finding
from ....module_utils.devices.ports import Port
from ...core.cluster import Cluster

# Each counts since it was last cleared, so a few are normal: a reboot of the switch adds to them all.
_NOTABLE = {"link_downed": 10, "link_error_recovery": 10, "symbol_error": 1000, "port_rcv_errors": 1000}
_QUIET = "error counters that stand still"


def unstable_links(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    for name, host in cluster.hosts.items():
        # A run that changes anything may restart this link, from either end.
        earlier = {} if cluster.changed else {port.guid or port.name: port for port in host.first_survey.ports}
        for port, _, _ in host.wanted_ports:
            if port.has_link and (finding := _check_counters(port, earlier.get(port.guid or port.name, port))):
                yield name, finding


def _check_counters(port: Port, earlier: Port) -> Finding | None:
    counts, before = port.errors or {}, earlier.errors or {}
    growth = {counter: count - before.get(counter, count) for counter, count in counts.items()}
    if grown := [f"{counter} grew by {more}" for counter, more in growth.items() if more > 0]:
        fix = "clean, reseat or replace the cable"
        return Finding("link-unstable", port.name, ", ".join(grown), _QUIET, fix, WARNING)
    if high := [f"{counter} is {count}" for counter, count in counts.items() if count >= _NOTABLE[counter]]:
        fix = f"clear them with perfquery -R -C {port.device} -P {port.port}; if they grow again, replace the cable"
        return Finding("link-unstable", port.name, f"{', '.join(high)}, from an unknown time", _QUIET, fix, INFO)
    return None
