"""Names the hosts, cards and ports that differ from similar ones. Each comparison is one pass over the cluster.

What the inventory states outright, such as images, min_rate or partitions, is compared with the inventory instead.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from ....module_utils.base.finding import WARNING, WHOLE_HOST, Finding
from ....module_utils.base.hardware import PHYSICAL
from ....module_utils.devices.kinds import DATA
from ....module_utils.devices.links import link_slow
from ....module_utils.devices.ports import NO_GUID, Port
from ....module_utils.devices.selection import is_excluded, lists_ports
from ....module_utils.subjects.drivers.api import DRIVER_FACTS
from ....module_utils.subjects.kernel.api import version_order
from ...core.cluster import Cluster, Host
from ..drivers.api import is_refused_drivers
from ..firmware.api import FirmwareSettings
from ..opensm.api import SM_GROUP, partitions_stated
from ..roce.api import qos_summaries

# Only some hosts of a cluster need these.
_ROLE_PACKAGES = {"opensm", "mstflint"}


class Reading(NamedTuple):
    """Readings of the same `kind` should have the same `value`. The most common is the norm; `rank` breaks a tie.

    One that is not `suspect` counts towards the norm, and is never named.
    """

    subject: str
    kind: Hashable
    value: str
    rank: Iterable[object] = ()
    suspect: bool = True


class Trait(NamedTuple):
    name: str
    read: Callable[[Host], Iterable[Reading]]
    fix: str


def drift(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """One finding for each host, card or port, however many ways it differs in."""
    differences: dict[tuple[str, str], list[tuple[str, str, str]]] = {}
    for trait in _traits(cluster):
        for host, odd, norm, holders in _odd_ones(cluster, trait):
            others = holders[0] + (f" and {len(holders) - 1} more" if len(holders) > 1 else "")
            words = (f"{trait.name} {odd.value}", f"{norm}, as on {others}", trait.fix)
            differences.setdefault((host, odd.subject), []).append(words)
    for (host, subject), ways in differences.items():
        seen, wanted, fix = ("; ".join(dict.fromkeys(column)) for column in zip(*ways, strict=True))
        yield host, Finding("drift", subject, f"differs from similar hosts: {seen}", wanted, fix, WARNING)


def shared_node_guids(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Within a host, the ports of one device share theirs."""
    holders: dict[str, dict[str, list[Port]]] = {}
    for name, host in cluster.hosts.items():
        for port in host.survey.ports:
            if port.is_infiniband and port.node_guid and port.node_guid != NO_GUID:
                holders.setdefault(port.node_guid, {}).setdefault(name, []).append(port)
    for guid, hosts in holders.items():
        if len(hosts) == 1:
            continue
        names = list(hosts)
        for at, name in enumerate(names):
            other = names[at - 1]
            seen = f"{hosts[other][0].device} of {other} also has the node GUID {guid}"
            fix = "restore the GUID on the card's label (mstflint -d PCI --guid GUID sg), and reset the card"
            for port in hosts[name]:
                yield name, Finding("duplicate-guid", port.name, seen, "a GUID of its own", fix)


def _traits(cluster: Cluster) -> Iterator[Trait]:
    yield Trait("kernel", _kernel, "boot the same kernel")
    yield Trait("RDMA stack", _stack, "install the same release of the stack")
    yield Trait("packages", _packages, "run linkup.rdma.provision, or install the same packages")
    yield Trait("firmware", _firmware, "put one image for this PSID in rdma_firmware_images, and provision")
    yield Trait("PCIe", _pcie, "reseat the card, and compare the slots and their BIOS settings")
    yield Trait("rate", _rates, "compare the cables and the switch ports")
    yield Trait("RoCE QoS", _qos, "set rdma_roce_qos for all of them, and provision")
    # Hosts of different groups may be cabled differently, and be different tenants.
    groups: dict[str, list[str]] = {name: [] for name in cluster.inventory.hosts}
    for group, members in cluster.inventory.groups.items():
        if group not in (SM_GROUP, "ungrouped", "all"):
            for name in members:
                groups.setdefault(name, []).append(group)
    fix = "check the cable and the switch port; if the port is a spare, list the others in rdma_ports"
    yield Trait("link", lambda host: _links(host, groups[host.name]), fix)
    if not partitions_stated(cluster.inventory):
        fix = "compare the ports' GUIDs with the subnet manager's partitions"
        yield Trait("P_Keys", lambda host: _pkeys(host, groups[host.name]), fix)


def _odd_ones(cluster: Cluster, trait: Trait) -> Iterator[tuple[str, Reading, str, list[str]]]:
    """Each odd reading with its host, then the norm and the hosts that have it."""
    classes: dict[Hashable, dict[str, list[tuple[str, Reading]]]] = {}
    for host in cluster.working():
        for reading in trait.read(host):
            classes.setdefault(reading.kind, {}).setdefault(reading.value, []).append((host.name, reading))
    for values in classes.values():
        norm = max(values, key=lambda value: (len(values[value]), list(values[value][0][1].rank), value))
        holders = list(dict.fromkeys(name for name, _ in values.pop(norm)))
        yield from (
            (name, reading, norm, holders) for odd in values.values() for name, reading in odd if reading.suspect
        )


def _kind_of(host: Host) -> Hashable:
    survey = host.survey
    models = {card.model for card in survey.cards} or {port.model for port in survey.ports}
    return survey.system.distribution, survey.system.major_version, frozenset(models)


def _qos(host: Host) -> Iterator[Reading]:
    return (Reading(port.name, (_kind_of(host), port.model, port.pci), text) for port, text in qos_summaries(host))


def _kernel(host: Host) -> Iterator[Reading]:
    if kernel := host.survey.system.kernel:
        yield Reading(WHOLE_HOST, _kind_of(host), kernel, version_order(kernel))


def _stack(host: Host) -> Iterator[Reading]:
    system = host.survey.system
    if release := system.vendor_release or system.verbs_library:
        yield Reading(WHOLE_HOST, _kind_of(host), release, version_order(release))


def _packages(host: Host) -> Iterator[Reading]:
    packages = DRIVER_FACTS.of(host.survey).packages
    # Linkup installs nothing on a refused host, so its missing packages only follow from the refusal.
    if packages is not None and not is_refused_drivers(host):
        names = sorted(set(packages) - _ROLE_PACKAGES)
        yield Reading(WHOLE_HOST, _kind_of(host), ", ".join(names) or "none", [len(names)])


def _firmware(host: Host) -> Iterator[Reading]:
    if FirmwareSettings.of(host.settings).firmware_images:
        return
    # A virtual function repeats the firmware of its card.
    functions = {card.pci for card in host.survey.cards if card.parent}
    cards = {port.card or port.device: port for port in host.survey.ports if port.card not in functions}
    for card, port in cards.items():
        if port.psid and port.firmware and re.match("[0-9]", port.firmware):
            yield Reading(card, port.psid, port.firmware, version_order(port.firmware))


def _pcie(host: Host) -> Iterator[Reading]:
    cards = [card for card in host.survey.cards if card.kind == PHYSICAL and card.devices]
    for card, kind in zip(cards, _numbered((card.model, card.psid) for card in cards), strict=True):
        speed, width = card.pcie.speed_gts, card.pcie.width
        if speed and width:
            yield Reading(card.pci, kind, f"{speed:g} GT/s x{width}", [speed * width])


def _rates(host: Host) -> Iterator[Reading]:
    recorded = host.recorded.present
    stated = {
        each.port.name for each in host.wanted_ports if each.min_rate or link_slow(each, recorded.get(each.port.name))
    }
    for port, kind in _active_ports(host):
        if port.rate_gbps and port.name not in stated:
            yield Reading(port.name, kind, f"{port.rate_gbps:g} Gb/s", [port.rate_gbps])


def _links(host: Host, groups: list[str]) -> Iterator[Reading]:
    """Finds a port that is down while most similar ports are up. Without rdma_ports it would count as a spare."""
    wanted = {wanted.port.name for wanted in host.wanted_ports}
    requests = host.settings.port_requests
    for port, kind in _ports(host):
        if port.state and port.kind == DATA and not lists_ports(requests) and not is_excluded(port, requests):
            value = "up" if port.has_link else "down"
            yield Reading(port.name, (kind, *groups), value, [not port.has_link], suspect=port.name not in wanted)


def _pkeys(host: Host, groups: list[str]) -> Iterator[Reading]:
    """Each port's P_Keys. The SM's own port is left out, since it is always a full member."""
    for port, kind in _active_ports(host):
        if port.is_infiniband and port.pkeys and not (port.lid and port.lid == port.sm_lid):
            # Programs use the first key unless told otherwise; the order of the rest is of no account.
            keys = [port.pkeys[0], *sorted(port.pkeys[1:])]
            yield Reading(port.name, (kind, *groups), " ".join(keys), [len(keys)])


def _ports(host: Host) -> Iterator[tuple[Port, Hashable]]:
    ports = host.survey.ports
    return zip(ports, _numbered((port.model, port.psid) for port in ports), strict=True)


def _active_ports(host: Host) -> Iterator[tuple[Port, Hashable]]:
    wanted = {wanted.port.name for wanted in host.wanted_ports}
    for port, kind in _ports(host):
        if port.is_active and port.name in wanted:
            yield port, (kind, port.link_layer)


def _numbered(kinds: Iterable[Hashable]) -> Iterator[Hashable]:
    """Numbers the items of each kind, so that second is compared with second: each may serve another fabric."""
    counts: Counter[Hashable] = Counter()
    for kind in kinds:
        counts[kind] += 1
        yield kind, counts[kind]
