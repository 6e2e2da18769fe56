"""Finds the distribution's opensm on NDR and XDR fabrics, where ports become ACTIVE and large packets may be lost."""

from collections.abc import Iterator

from ...module_utils.finding import WARNING, Finding
from ...module_utils.opensm import builds
from ...module_utils.survey.ports import Port
from ..rack import Host, Rack
from .masters import instances


def inbox_managers(rack: Rack) -> Iterator[tuple[str, Finding]]:
    for host, port, speed in _suspects(rack):
        yield host.name, builds.inbox_on_ndr(port, speed)._replace(severity=WARNING)


def ports_at_risk(rack: Rack) -> Iterator[tuple[str, Port]]:
    """Those on a fabric with such an opensm, since loopback would not show the loss."""
    fabrics = {_master_of(host, port) for host, port, _ in _suspects(rack)} - {None}
    for host in rack.hosts.values() if fabrics else ():
        yield from ((host.name, port) for port in host.survey.ports if _master_of(host, port) in fabrics)


def _suspects(rack: Rack) -> Iterator[tuple[Host, Port, str]]:
    """A manager's own link may be slower than the rest of its fabric."""
    speeds = {
        master.guid: speed
        for host in rack.hosts.values()
        for name, speed in host.survey.opensm.ndr_ports.items()
        if (master := host.survey.opensm.masters.get(name))
    }
    for host in rack.hosts.values():
        for port, _ in () if host.survey.opensm.vendor_unit or _logs_as_nvidias(host) else instances(host):
            if speed := host.survey.opensm.ndr_ports.get(port.name) or speeds.get(_master_of(host, port) or ""):
                yield host, port, speed


def _logs_as_nvidias(host: Host) -> bool:
    """As under UFM or in a container, with no opensmd."""
    return any("MLNX" in line for run in (host.survey.logs.opensm or {}).values() for line in run[:1])


def _master_of(host: Host, port: Port) -> str | None:
    master = host.survey.opensm.masters.get(port.name)
    return master.guid if master else None
