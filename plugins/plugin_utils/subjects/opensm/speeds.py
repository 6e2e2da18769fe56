"""Finds the distribution's opensm on NDR and XDR fabrics, where ports become ACTIVE and large packets may be lost."""

from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, Finding
from ....module_utils.devices.ports import Port
from ....module_utils.subjects.opensm import builds
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...core.cluster import Cluster, Host
from .masters import instances, master_of
from .vfs import has_nvidias_opensm


def inbox_sms(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    for host, port, speed in cluster.once(_suspects):
        yield host.name, builds.inbox_on_ndr(port, speed)._replace(severity=WARNING)


def ports_at_risk(cluster: Cluster) -> Iterator[tuple[str, Port]]:
    """The ports on a fabric with such an opensm, since loopback would not show the loss."""
    fabrics = {master_of(host, port) for host, port, _ in cluster.once(_suspects)} - {None}
    for host in cluster.hosts.values() if fabrics else ():
        yield from ((host.name, port) for port in host.survey.ports if master_of(host, port) in fabrics)


def _suspects(cluster: Cluster) -> list[tuple[Host, Port, str]]:
    """The distributions' opensm instances on NDR or XDR. The SM's own link may be slower than the rest."""
    speeds = {
        master.guid: speed
        for host in cluster.hosts.values()
        for name, speed in OPENSM_FACTS.of(host.survey).ndr_ports.items()
        if (master := OPENSM_FACTS.of(host.survey).masters.get(name))
    }
    return [
        (host, port, speed)
        for host in cluster.hosts.values()
        if (facts := OPENSM_FACTS.of(host.survey)).processes and not has_nvidias_opensm(host)
        for port, _ in instances(host)
        if (speed := facts.ndr_ports.get(port.name) or speeds.get(master_of(host, port) or ""))
    ]
