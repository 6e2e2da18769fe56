"""Rules about the kernel's log.

The log keeps faults that were fixed long ago. So a line counts only if the fault is still to be seen, or if nothing
else is known of the host, as in a pasted dmesg.
"""

import re
from collections.abc import Iterator, Sequence

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.base.hardware import FAMILIES
from ....module_utils.devices.logs import ADDRESS, UNASSIGNED
from ....module_utils.devices.ports import Port
from ....module_utils.devices.survey import Survey
from ....module_utils.subjects.drivers.api import CORE_MODULES, DRIVER_FACTS
from ...core.cluster import Host

ONE_STACK = "keep either the vendor's modules or the kernel's, run depmod -a, rebuild the initramfs, and reboot"
WIDER_SLOT = "reseat the card, move it to a wider or newer slot, or change the lane split in the BIOS"

_MORE_ADDRESSES = "enable above-4G decoding in the BIOS, or boot with pci=realloc"
_GAVE_UP = r"probe (of \S+|with driver \S+) failed"
_NO_FIRMWARE = "pre-initializing state, aborting|in initializing state, aborting"
# A virtual function's windows, BAR 7 and up, are often left unassigned on a healthy host.
_OWN_WINDOW = rf"(?<!VF )(?=BAR [0-5]\b){UNASSIGNED}"


def by_function(survey: Survey) -> dict[str, list[str]]:
    """The messages about each PCI function, since its driver last started on it."""
    messages: dict[str, list[str]] = {}
    for line in survey.logs.kernel or ():
        if address := re.search(ADDRESS, line):
            earlier = messages.get(address[0], [])
            if "firmware version" in line:
                earlier = [message for message in earlier if re.search(UNASSIGNED, message)]
            messages[address[0]] = [*earlier, line]
    return messages


def why_card_failed(subject: str, messages: Sequence[str]) -> Finding | None:
    """For a card that has no RDMA device."""
    if line := last(_OWN_WINDOW, messages):
        return Finding("pci-resources-unassigned", subject, quoted(line), "addresses for the card", _MORE_ADDRESSES)
    if line := last(_NO_FIRMWARE, messages):
        fix = f"power-cycle the host. If that fails, burn the card by hand: mstflint -d {subject} -i IMAGE burn"
        return Finding("firmware-not-booting", subject, quoted(line), "firmware that boots", fix)
    if last(_GAVE_UP, messages):
        first = next(line for line in messages if re.search("[Ff]ail|[Aa]bort|[Ee]rror|Missing", line))
        fix = f"bring driver and firmware closer in age, by a newer kernel or other firmware: dmesg | grep {subject}"
        return Finding("driver-probe-failed", subject, quoted(first), "an RDMA device for the card", fix)
    return None


def failed_cards(host: Host) -> Iterator[Finding]:
    """Where the host's devices are known, the drivers' rules say which card matters."""
    survey = host.survey
    if survey.all_ports:
        return
    for address, messages in by_function(survey).items():
        gave_up = last(f"{_GAVE_UP}|{_NO_FIRMWARE}", messages) and not _ports_at(survey, address)
        if gave_up and (finding := why_card_failed(card_at(survey, address), messages)):
            yield finding


def no_room_for_functions(host: Host) -> Iterator[Finding]:
    survey = host.survey
    for address, messages in by_function(survey).items():
        line = last("not enough MMIO resources for SR-IOV", messages)
        if line and not any(card.parent == address for card in survey.cards):
            wanted, fix = "addresses for its virtual functions", f"{_MORE_ADDRESSES}, or lower NUM_OF_VFS"
            yield Finding("pci-resources-unassigned", card_at(survey, address), quoted(line), wanted, fix, WARNING)


def narrow_paths(host: Host) -> Iterator[Finding]:
    """The kernel names the narrowest link up to the processor, which may be a bridge's and not the card's."""
    in_use = {wanted.port.pci for wanted in host.wanted_ports}
    by_design = {
        card.pci for card in host.survey.cards if card.bottleneck and card.bottleneck.matches_the_fastest_slots
    }
    for address, messages in by_function(host.survey).items():
        card = card_at(host.survey, address)
        # In a virtual machine the link is often of "Unknown" speed.
        line = last("PCIe bandwidth, limited by [0-9]", messages)
        if line and card not in by_design and (address in in_use or not host.survey.all_ports):
            yield Finding("pcie-degraded", card, quoted(line), "all that the card can take", WIDER_SLOT, WARNING)


def cable_events(host: Host) -> Iterator[Finding]:
    survey = host.survey
    wanted = {each.port.name for each in host.wanted_ports}
    for address, messages in by_function(survey).items():
        line = last("Port module event", messages) or ""
        faulty = "Cable error" in line
        hot_or_hungry = re.search("Temperature|Power budget", line)
        fix = "cool the card, or use a cable that draws less power" if hot_or_hungry else "reseat or replace the cable"
        ports = _ports_at(survey, address)
        for port in (port for port in ports if port.state and not port.has_link):
            if faulty or ("Cable unplugged" in line and port.name in wanted):
                severity = ERROR if port.name in wanted else WARNING
                yield Finding("cable-error", port.name, quoted(line), "a working cable", fix, severity)
        if faulty and not ports and not survey.all_ports:
            # Pasted output does not say which port this is. Beside one with a link it is a spare.
            severity = WARNING if any(port.has_link for port in survey.ports) else ERROR
            yield Finding("cable-error", address, quoted(line), "a working cable", fix, severity)


def mixed_symbols(host: Host) -> Iterator[Finding]:
    survey = host.survey
    for line in survey.logs.kernel or ():
        refused = re.match(r"(\w+): (disagrees about version of|Unknown) symbol", line)
        if not refused or refused[1] in (DRIVER_FACTS.of(survey).modules.loaded or ()):
            continue
        if _is_needed(refused[1], survey):
            yield Finding("module-stack-mixed", WHOLE_HOST, quoted(line), "modules of one stack", ONE_STACK)
        else:
            fix = f"RDMA works without {refused[1]}. If you need it, build it against the RDMA stack that is loaded"
            yield Finding("module-stack-mixed", f"module {refused[1]}", quoted(line), "one stack", fix, WARNING)


def card_at(survey: Survey, address: str) -> str:
    return next((card.pci for card in survey.cards if address in card.functions), address)


def last(pattern: str, lines: Sequence[str] | None) -> str | None:
    return next(filter(re.compile(pattern).search, reversed(lines or ())), None)


def quoted(line: str) -> str:
    """Without what differs from host to host, so that a cluster with one fault is one entry of the report."""
    words = re.sub(rf"^\S+ {ADDRESS}: (\w+:[0-9]+:\(pid [0-9]+\): )?", "", line)
    return f'the kernel says "{words}"'


def _ports_at(survey: Survey, address: str) -> list[Port]:
    return [port for port in survey.ports if port.pci == address]


def _is_needed(module: str, survey: Survey) -> bool:
    """The driver of a card that is not there stops nothing."""
    families = {card.family for card in survey.cards} if survey.all_cards else FAMILIES.keys()
    return module in CORE_MODULES or any(module in FAMILIES[name].modules for name in families if name)
