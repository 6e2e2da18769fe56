"""The rule about DAPL's registry, through which old Intel MPI finds its device."""

import re
from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.survey import Survey
from ....module_utils.subjects.mpi.facts import MPI_FACTS
from ...core.cluster import Host
from ...core.text import name_some

# The provider that uses rdma_cm takes an interface, a host name or an address; the others take a device.
_BY_INTERFACE = "0"
_INTERFACE = re.compile(r"(ib|eth|en|bond)[\w.]*")


def unusable_registry(host: Host) -> Iterator[Finding]:
    """Warns if no entry fits this host. One is enough: the packaged file lists dozens of devices."""
    survey = host.survey
    active = [wanted.port for wanted in host.wanted_ports if wanted.port.is_active]
    registry = MPI_FACTS.of(survey).dapl
    if registry is None or not active or not survey.all_ports:
        return
    path, targets = registry
    usable = {f"{port.device} {port.port}" for port in active}
    if any(target in usable or _may_be_an_address(target, survey) for target in targets):
        return
    device, number = active[0].device, active[0].port
    entry = f'ofa-v2-{device}-{number} u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "{device} {number}" ""'
    seen = f"{path} names {name_some(targets) or 'nothing'}, but no ACTIVE port of this host"
    fix = f"put this line first in {path}: {entry}"
    yield Finding("dat-conf-unusable", WHOLE_HOST, seen, f'an entry for "{device} {number}"', fix, WARNING)


def _may_be_an_address(target: str, survey: Survey) -> bool:
    name, _, number = target.partition(" ")
    if number != _BY_INTERFACE:
        return False
    interfaces = {
        *(name for card in survey.cards for name in card.netdevs),
        *(gid.netdev for port in survey.ports for gid in port.gids or ()),
    }
    return name in interfaces or not _INTERFACE.fullmatch(name)
