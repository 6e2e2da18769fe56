"""Applies the signatures of the kernel's log, whether that was pasted or read on a host.

A host's log keeps faults that were fixed long ago. So where the host's ports are known, a line is an error only while
its fault can still be seen.
"""

import re
from collections.abc import Iterator, Sequence

from ....module_utils.base.finding import INFO, WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.logs import ADDRESS
from ....module_utils.devices.survey import Survey
from ...core.cluster import Host
from .catalogue import KERNEL_LOG, Signature, meanings, programs
from .kernel import by_function, card_at, last, quoted
from .messages import failure_of, message_of
from .tools import NOT_UNDERSTOOD

# Fewer are what a restart of the switch, or a changed cable, leaves behind.
_FLAPS = 3
_DRIVER_ERROR = r"mlx[45]_\w+ .*\(pid \d+\): .*(failed|[Ee]rror)|transmit timeout: latency|TX timeout"
_CONNECTION = re.compile(r"\bnvme\d+|\b\d+\.\d+\.\d+\.\d+")


def known_kernel_messages(host: Host) -> Iterator[Finding]:
    survey = host.survey
    if not survey.logs.kernel:
        return
    of_no_card = [line for line in survey.logs.kernel if not re.search(ADDRESS, line)]
    for finding in _findings(of_no_card):
        yield _as_past(finding, INFO) if survey.all_ports else finding
    for address, lines in by_function(survey).items():
        for finding in _findings(lines):
            card = card_at(survey, address)
            if not survey.all_ports or _is_out_of_service(card, host):
                yield finding._replace(subject=card)
            elif any(card == each.pci for each in survey.cards):
                yield _as_past(finding._replace(subject=card), WARNING)


def flapping_links(host: Host) -> Iterator[Finding]:
    survey = host.survey
    for address, losses in (survey.logs.link_losses or {}).items():
        if losses >= _FLAPS:
            meaning = meanings()["flapping"]
            seen = f"the kernel's log shows that the link went down {losses} times since the driver started"
            finding = Finding(meaning.code, _port_at(survey, address), seen, meaning.wanted, meaning.fix, WARNING)
            yield _as_past(finding, INFO) if survey.all_ports else finding


def unknown_kernel_error(host: Host) -> Finding | None:
    """For a pasted text that gave no other finding. Whoever pasted the line takes it for the fault."""
    survey = host.survey
    line = None if survey.all_ports else last(_DRIVER_ERROR, survey.logs.kernel)
    if line is None:
        return None
    fix = "run linkup doctor on this host, and send the whole of dmesg"
    seen = f"{quoted(line)}, which Linkup does not know"
    return Finding(NOT_UNDERSTOOD, WHOLE_HOST, seen, "an error that names its cause", fix, INFO)


def _findings(lines: Sequence[str]) -> Iterator[Finding]:
    for program in programs() if lines else ():
        for signature in program.signatures if program.log == KERNEL_LOG else ():
            if line := _still_standing(signature, lines):
                yield failure_of(message_of(0, signature, line), signature.means, quoted(line)).finding


def _still_standing(signature: Signature, lines: Sequence[str]) -> str | None:
    """A connection that came back says nothing of the one to another peer."""
    standing: dict[str | None, str] = {}
    for line in lines:
        if signature.regex.search(line):
            standing.setdefault(next(iter(_CONNECTION.findall(line)), None), line)
        elif standing and signature.until and re.search(signature.until, line):
            restored = _CONNECTION.findall(line)
            standing = {name: text for name, text in standing.items() if name and restored and name not in restored}
    return next(iter(standing.values()), None)


def _is_out_of_service(card: str, host: Host) -> bool:
    ports = [port for port in host.survey.ports if port.card == card]
    is_wanted = not ports or any(wanted.port.card == card for wanted in host.wanted_ports)
    return is_wanted and not any(port.has_link for port in ports) and not (host.survey.ports and not ports)


def _as_past(finding: Finding, severity: str) -> Finding:
    return finding._replace(seen=f"{finding.seen}, at some time since the last boot", severity=severity)


def _port_at(survey: Survey, address: str) -> str:
    return next((port.name for port in survey.ports if port.pci == address), address)
