"""Rules about the card on the bus, its kernel modules, and the verbs layer above them."""

import re
from collections.abc import Iterator, Sequence

from ....module_utils.base.finding import ERROR, INFO, WARNING, WHOLE_HOST, Finding
from ....module_utils.base.hardware import FAMILIES, RECOVERY
from ....module_utils.devices import kinds, memlock
from ....module_utils.devices.cards import Card
from ....module_utils.devices.logs import UNSIGNED
from ....module_utils.devices.packages import INBOX, install_command
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import Match, PortRequest, is_excluded, lists_ports, matches
from ....module_utils.devices.survey import Survey
from ....module_utils.devices.unusable_ports import make_node
from ....module_utils.subjects.drivers import daemons
from ....module_utils.subjects.drivers.compare import no_adapter
from ....module_utils.subjects.drivers.facts import DRIVER_FACTS
from ....module_utils.subjects.kernel.api import (
    KERNEL_FACTS,
    check_kernel,
    module_blocked,
    modules_missing,
    version_order,
)
from ...core.cluster import Host
from ...core.text import name_some
from ..logs.api import ENROL_KEY, INSTALL_PROVIDERS, by_function, kernel_says, last, why_card_failed

_PASSTHROUGH_DRIVERS = ("vfio-pci", "pci-stub")
_DEVICE = "an RDMA device for the card"
_WHY_SKIPPED = {
    kinds.MANAGEMENT: "taken for a management port",
    kinds.ROCE_OFF: "RoCE is switched off",
    kinds.SWITCHDEV: "in switchdev mode",
}


def no_card(host: Host) -> Iterator[Finding]:
    if host.survey.all_cards and not host.survey.cards and not host.survey.ports:
        yield no_adapter()


def cards_without_devices(host: Host) -> Iterator[Finding]:
    survey = host.survey
    # A spare card that is down matters only if a wanted port may be on it.
    for card in survey.cards:
        if card.devices or card.kind == RECOVERY or card.family is None or not _has_no_device(card, survey):
            continue
        handed_on = card.driver in _PASSTHROUGH_DRIVERS or card.parent is not None
        was_proven = any(port.card == card.pci for port in host.recorded.missing)
        if not survey.ports or was_proven or (not handed_on and _may_be_wanted(card, host.settings.port_requests)):
            yield _why_no_device(card, FAMILIES[card.family].modules, survey)


def _may_be_wanted(card: Card, requests: Sequence[PortRequest]) -> bool:
    """A card without a device shows only its addresses and its model, so any other key of a match may fit."""
    for pci in card.functions:
        port = Port("", 1, 1, pci, card.pci, card.model)
        wanted = not lists_ports(requests)
        for request in requests:
            known = Match(pci=request.match.pci, model=request.match.model)
            if matches(known, port) and (request.wants_rdma or known == request.match):
                wanted = request.wants_rdma
        if wanted:
            return True
    return False


def _has_no_device(card: Card, survey: Survey) -> bool:
    """Whether the evidence shows that the card has no device. A copy of sysfs may not say whose a port is."""
    if any(port.pci is None and (port.model or port.psid) for port in survey.ports):
        return False
    loaded = DRIVER_FACTS.of(survey).modules.loaded
    driverless = loaded is not None and FAMILIES[card.family or ""].modules[-1] not in loaded
    return survey.all_ports or (not survey.ports and (driverless or _dropped_by_vendor(card, survey)))


def _why_no_device(card: Card, needed: tuple[str, ...], survey: Survey) -> Finding:
    if card.driver in _PASSTHROUGH_DRIVERS:
        seen = f"the {card.model} is bound to {card.driver}, for a virtual machine"
        return Finding("rdma-driver-not-loaded", card.pci, seen, _DEVICE, f"driverctl unset-override {card.pci}")
    if _dropped_by_vendor(card, survey):
        seen = f"{survey.system.vendor_release} has no driver for the {card.model}"
        fix = "remove MLNX_OFED or DOCA (ofed_uninstall.sh), use the distribution's stack, and reboot"
        return Finding("stack-unsupported", card.pci, seen, "a stack that still drives the card", fix)
    logged = by_function(survey)
    failure = why_card_failed(card.pci, [line for pci in card.functions for line in logged.get(pci, ())])
    if failure and not card.bound:
        return failure
    loaded = DRIVER_FACTS.of(survey).modules.loaded
    unloaded = [name for name in needed if name not in (loaded or ())]
    if not unloaded or (card.bound is False and needed[0] not in unloaded):
        seen = f"{needed[0]} is loaded, but the {card.model} has no " + ("RDMA device" if card.bound else "driver")
        fix = f"read the driver's error: dmesg | grep {card.pci}"
        return Finding("driver-probe-failed", card.pci, seen, _DEVICE, fix)
    seen = f"the {card.model} is on the bus, but has no RDMA device" + (
        f"; {unloaded[-1]} is not loaded" if loaded is not None else ""
    )
    plain = Finding("rdma-driver-not-loaded", card.pci, seen, _DEVICE, f"modprobe -a {' '.join(unloaded)}")
    return _why_unloadable(card, unloaded, survey) or plain


def _why_unloadable(card: Card, unloaded: list[str], survey: Survey) -> Finding | None:
    _, available, blocked = DRIVER_FACTS.of(survey).modules
    absent = [name for name in unloaded if available is not None and name not in available]
    if absent:
        return modules_missing(survey.system, absent)
    for name in unloaded:
        if blocked and name in blocked:
            return module_blocked(name, blocked[name])
    running = KERNEL_FACTS.of(survey).running
    if running and running.listed:
        for finding in check_kernel(running, [card.family or ""], survey.system, {}):
            if finding.severity == ERROR:
                return finding._replace(subject=card.pci)
    # The line does not name the module, and a kernel's own are always signed.
    rejected = last(UNSIGNED, survey.logs.kernel)
    if rejected and survey.system.vendor_stack:
        wanted = "modules that Secure Boot accepts"
        return Finding("module-signature-rejected", card.pci, kernel_says(rejected), wanted, ENROL_KEY)
    return None


def _dropped_by_vendor(card: Card, survey: Survey) -> bool:
    release = version_order(re.sub("^[^0-9]*", "", survey.system.vendor_release or ""))
    return release >= version_order("5.1") and (card.family == "mlx4" or card.model == "Connect-IB")


def skipped_ports(host: Host) -> Iterator[Finding]:
    """Names the ports that have a link and are left out by Linkup's own choice, so that "ok" is not read as theirs."""
    requests, wanted = host.settings.port_requests, {each.port.name for each in host.wanted_ports}
    skipped = [
        f"{port.name} ({_WHY_SKIPPED[port.kind]})"
        for port in host.survey.ports
        if port.kind in _WHY_SKIPPED and port.has_link and port.name not in wanted and not is_excluded(port, requests)
    ]
    if skipped and not lists_ports(requests):
        seen = f"skipped, and so not checked or proven: {name_some(skipped)}"
        fix = "if such a port must carry RDMA, list it in rdma_ports with the others; if not, give it rdma: false"
        yield Finding("port-skipped", WHOLE_HOST, seen, "each port with a link checked or excluded", fix, INFO)


def verbs_unusable(host: Host) -> Iterator[Finding]:
    survey = host.survey
    devices, nodes, providers, _ = DRIVER_FACTS.of(survey).verbs
    families = {card.pci: card.family for card in survey.cards}
    for port, _, _ in host.wanted_ports:
        node = (devices or {}).get(port.device)
        family = families.get(port.card or "")
        if devices is not None and node is None:
            seen = f"the kernel has no verbs device for {port.device}"
            yield Finding("uverbs-missing", port.name, seen, "a verbs device", _load_command("ib_uverbs", survey))
        elif node and nodes is not None and node not in nodes:
            fix = make_node(f"/dev/infiniband/{node}")
            yield Finding("uverbs-missing", port.name, f"/dev/infiniband/{node} is absent", "the device node", fix)
        elif node and nodes and int(nodes[node], 8) & 0o066 == 0:
            seen = f"/dev/infiniband/{node} has mode {nodes[node]}"
            fix = f"chmod 0666 /dev/infiniband/{node}, and remove the udev rule that changed it"
            yield Finding("device-permission", port.name, seen, "mode 0666", fix)
        # A device of no known family, such as Soft-RoCE, needs some provider all the same.
        if providers is not None and (FAMILIES[family].provider not in providers if family else not providers):
            provider = f"{FAMILIES[family].provider} provider" if family else "provider"
            seen = f"libibverbs has no {provider}, so programs find no device"
            yield Finding("provider-missing", port.name, seen, f"the device's {provider}", _provider_fix(survey))


def rdma_cm_missing(host: Host) -> Iterator[Finding]:
    nodes = DRIVER_FACTS.of(host.survey).verbs.nodes
    if host.wanted_ports and nodes and "rdma_cm" not in nodes:
        seen = "/dev/infiniband/rdma_cm is absent"
        fix = _load_command("rdma_ucm", host.survey)
        yield Finding("rdma-cm-missing", WHOLE_HOST, seen, "the device node of rdma_cm", fix, WARNING)


def memlock_low(host: Host) -> Iterator[Finding]:
    if host.survey.ports:
        yield from memlock.shortfalls(DRIVER_FACTS.of(host.survey).memlock)
    if host.wanted_ports:
        yield from daemons.shortfalls(DRIVER_FACTS.of(host.survey).limited_daemons or [])


def _load_command(module: str, survey: Survey) -> str:
    blocker = (DRIVER_FACTS.of(survey).modules.blocked or {}).get(module)
    return (f"remove the {module} line from {blocker}, then " if blocker else "") + f"modprobe {module}"


def _provider_fix(survey: Survey) -> str:
    family = survey.system.family
    if survey.system.vendor_stack:
        return "install the verbs providers of MLNX_OFED or DOCA again"
    if family is None:
        return INSTALL_PROVIDERS
    package = INBOX[family][0]
    return install_command(family, [package], again=package in (DRIVER_FACTS.of(survey).packages or ()))
