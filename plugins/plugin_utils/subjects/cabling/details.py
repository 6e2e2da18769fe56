"""Adds the switch port and the cable's reading to the findings about a link."""

from collections.abc import Iterator

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.cabling.api import Cable
from ...core.cluster import Host
from .far_ends import far_end_of
from .readings import cable_of

_ABOUT_A_LINK = {
    *("link-polling", "ethernet-link-down", "port-disabled", "cable-error", "link-degraded", "link-unstable"),
    *("wrong-fabric", "peer-unreachable", "probe-slow"),
}


def with_cabling(host: Host, finding: Finding) -> Finding:
    if finding.code not in _ABOUT_A_LINK:
        return finding
    ports = [port for port in host.survey.ports if finding.subject in (port.name, port.pci)]
    if len(ports) != 1:
        return finding
    parts = [finding.seen]
    if end := far_end_of(host, ports[0]):
        parts.append(f"the cable was last seen on {end}" if end.remembered else f"the cable goes to {end}")
    if reading := ", ".join(_in_words(cable_of(host, ports[0]) or Cable())):
        parts.append(f"mstlink: {reading}")
    return finding._replace(seen="; ".join(parts))


def _in_words(cable: Cable) -> Iterator[str]:
    if cable.advice:
        yield f'"{cable.advice}"'
    if cable.part:
        length, serial = f"{cable.length_m:g} m" if cable.length_m else None, cable.serial and f"serial {cable.serial}"
        yield " ".join(filter(None, ("cable", cable.vendor, cable.part, length, serial)))
    for direction, power in (("receive", cable.rx_power_dbm), ("transmit", cable.tx_power_dbm)):
        if power is None or power.low >= power.high:
            continue
        outside = [(lane, dbm) for lane, dbm in enumerate(power.lanes, 1) if not power.low <= dbm <= power.high]
        if outside:
            lanes = " and ".join(f"{dbm:g} dBm on lane {lane}" for lane, dbm in outside)
            yield f"{direction} power {lanes} (allowed: {power.low:g} to {power.high:g})"
        elif direction == "receive":
            yield f"receive power in range (lowest {min(power.lanes):g} dBm)"
    if cable.effective_ber is not None:
        yield f"bit error rate {cable.effective_ber:g} after error correction"
