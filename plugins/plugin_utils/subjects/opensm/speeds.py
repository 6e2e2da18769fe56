"""Finds the distribution's opensm on NDR and XDR fabrics, where ports become ACTIVE and large packets may be lost."""

from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, Finding
from ....module_utils.devices.ports import Port
from ....module_utils.subjects.opensm import builds
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...core.cluster import Cluster, Host
from .masters import instances


def inbox_sms(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    for host, port, speed in _suspects(cluster):
        yield host.name, builds.inbox_on_ndr(port, speed)._replace(severity=WARNING)


def ports_at_risk(cluster: Cluster) -> Iterator[tuple[str, Port]]:
    """Those on a fabric with such an opensm, since loopback would not show the loss."""
    fabrics = {_master_of(host, port) for host, port, _ in _suspects(cluster)} - {None}
    for host in cluster.hosts.values() if fabrics else ():
        yield from ((host.name, port) for port in host.survey.ports if _master_of(host, port) in fabrics)


def _suspects(cluster: Cluster) -> Iterator[tuple[Host, Port, str]]:
    """A manager's own link may be slower than the rest of its fabric."""
    speeds = {
        master.guid: speed
        for host in cluster.hosts.values()
        for name, speed in OPENSM_FACTS.of(host.survey).ndr_ports.items()
        if (master := OPENSM_FACTS.of(host.survey).masters.get(name))
    }
    for host in cluster.hosts.values():
        for port, _ in () if OPENSM_FACTS.of(host.survey).vendor_unit or _logs_as_nvidias(host) else instances(host):
            if speed := OPENSM_FACTS.of(host.survey).ndr_ports.get(port.name) or speeds.get(
                _master_of(host, port) or ""
            ):
                yield host, port, speed


def _logs_as_nvidias(host: Host) -> bool:
    """As under UFM or in a container, with no opensmd."""
    return any("MLNX" in line for run in (host.survey.logs.opensm or {}).values() for line in run[:1])


def _master_of(host: Host, port: Port) -> str | None:
    master = OPENSM_FACTS.of(host.survey).masters.get(port.name)
    return master.guid if master else None
