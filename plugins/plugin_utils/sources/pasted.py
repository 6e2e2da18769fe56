"""Reads a text of tools' output, as people paste it when they ask for help: any tools, in any order."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils.base.commands import Output
from ...module_utils.base.finding import InvalidValue
from ...module_utils.devices import logs, platforms
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import kept_lines
from ...module_utils.subjects.roce import facts as roce
from ...module_utils.subjects.roce.dcb import DCB_LINES
from ..subjects.logs.api import CONTAINER, TOOL_LINES, UNKNOWN_ERROR
from .excerpts import Found, excerpts_of, recognised_programs
from .pasted_hosts import MOST_HOSTS, TOO_MANY_HOSTS, by_host
from .pci_listing import add_functions, add_virtual_ports
from .port_listing import add_ports
from .prefixes import Line, without_prefixes
from .unwrapping import plain_lines

_LSMOD_HEADING = re.compile(r"Module +Size +Used by")
_LSMOD_PIPED = re.compile(r"\blsmod *\|")
_LSMOD_ROW = re.compile(r"\w+ +[0-9]+ +[0-9]+\b")
# The lines that stand for each command's output.
_OUTPUTS = {
    logs.KERNEL: logs.KERNEL_LINES,
    logs.PASTED: TOOL_LINES,
    roce.PASTED: DCB_LINES,
    platforms.ESXI_DEVICES: platforms.ESXI_DEVICE.pattern,
    platforms.ESXI_PACKAGES: platforms.ESXI_PACKAGE.pattern,
    platforms.ILLUMOS_DEVICES: platforms.ILLUMOS_DEVICE.pattern,
    platforms.ILLUMOS_LINKS: platforms.ILLUMOS_LINK.pattern,
}
# What one line of a job shows of all its hosts.
_OF_THE_WHOLE_JOB = ("gpu", "container", "roce", "rdma-in-use")


class PastedText(NamedTuple):
    """`hosts` are by the name that the text gives each, which is empty if it gives none or is of only one host.

    `in_job` are those that a program's own messages name. `programs` are those whose output was recognised."""

    hosts: dict[str, Evidence]
    in_job: set[str]
    programs: list[str]


def read_pasted(text: str) -> PastedText:
    texts = plain_lines(text)
    parts = by_host(texts)
    excerpts: dict[str, list[Found]] = {}
    for name, lines in parts.items():
        for each in excerpts_of(lines):
            excerpts.setdefault(each.host or name, []).append(each)
    in_job = {each.host for found in excerpts.values() for each in found if each.host}
    hosts = {name: _evidence_of([line.text for line in parts.get(name, ())]) for name in {**parts, **excerpts}}
    if len(hosts) > MOST_HOSTS:
        raise InvalidValue(TOO_MANY_HOSTS)

    has_named_messages = any(each.host and not _is_clue(each) for found in excerpts.values() for each in found)

    def shows_something(name: str) -> bool:
        messages = (each for each in excerpts.get(name, ()) if not _is_clue(each))
        if not name and has_named_messages:
            # PyTorch repeats a host's error without its name.
            messages = (each for each in messages if each.key != UNKNOWN_ERROR)
        was_asked = any(line.was_asked for line in parts.get(name, ()))
        return bool(hosts[name].texts or hosts[name].outputs or name in in_job or was_asked or any(messages))

    names = list(filter(shows_something, hosts))
    if len(names) <= 1 or (len(names) == 2 and "" in names and not _both_list_ports(hosts, names)):
        # A message with no name is that one host's, and so is a clue under any prompt.
        name = next((name for name in names if name in in_job), "")
        evidence = _evidence_of([line.text for line in sorted({line for own in parts.values() for line in own})])
        _add_excerpts(evidence, [each for found in excerpts.values() for each in found])
        return PastedText({name: evidence}, in_job, recognised_programs("\n".join(texts)))
    shared = {each.key: each for found in excerpts.values() for each in found if _is_of_the_whole_job(each)}
    for name in names:
        _add_excerpts(hosts[name], [*excerpts.get(name, ()), *shared.values()])
    return PastedText({name: hosts[name] for name in names}, in_job, recognised_programs("\n".join(texts)))


def add_pasted(evidence: Evidence, text: str) -> None:
    """For a text that is known to be of one host."""
    lines = [without_prefixes(Line(number, each)) for number, each in enumerate(plain_lines(text))]
    _add_lines(evidence, [line.text for line in lines])
    _add_excerpts(evidence, excerpts_of(lines))


def _is_clue(found: Found) -> bool:
    return found.key == CONTAINER or bool(found.signature and found.signature.clue)


def _is_of_the_whole_job(found: Found) -> bool:
    return found.key == CONTAINER or bool(found.signature and found.signature.clue in _OF_THE_WHOLE_JOB)


def _both_list_ports(hosts: dict[str, Evidence], names: Sequence[str]) -> bool:
    return all(hosts[name].children("/sys/class/infiniband") for name in names)


def _evidence_of(lines: list[str]) -> Evidence:
    evidence = Evidence(complete=False)
    _add_lines(evidence, lines)
    return evidence


def _add_excerpts(evidence: Evidence, excerpts: Sequence[Found]) -> None:
    if excerpts:
        rows = (f"{each.line} {each.key} {each.text}\n" for each in sorted(excerpts, key=lambda each: each.line))
        evidence.add_output(logs.EXCERPTS, "", Output(0, "".join(rows), ""))


def _add_lines(evidence: Evidence, lines: list[str]) -> None:
    add_ports(evidence, lines)
    add_functions(evidence, lines)
    add_virtual_ports(evidence)
    _add_modules(evidence, lines)
    text = "\n".join(lines)
    for name, pattern in _OUTPUTS.items():
        if kept := kept_lines(text, pattern):
            evidence.add_output(name, "", Output(0, kept, ""))
    if kept := kept_lines(text, logs.OPENSM_LINES):
        evidence.add_text(logs.OPENSM_LOG, kept)


def _add_modules(evidence: Evidence, lines: list[str]) -> None:
    """A list that went through grep or head may lack a module that is loaded."""
    rows = list(filter(_LSMOD_ROW.match, lines))
    if rows and any(map(_LSMOD_HEADING.match, lines)) and not any(map(_LSMOD_PIPED.search, lines)):
        evidence.add_text("/proc/modules", "".join(f"{row}\n" for row in rows))
