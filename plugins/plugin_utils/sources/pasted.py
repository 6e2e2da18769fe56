"""Reads a text of tools' output, as people paste it when they ask for help: any tools, in any order."""

import re

from ...module_utils.base.commands import Output
from ...module_utils.base.finding import InvalidValue
from ...module_utils.devices import logs, platforms
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import kept_lines
from ..subjects.logs.tools import TOOL_LINES
from .pasted_hosts import by_host, plain_lines
from .pci_listing import add_functions, lists_functions
from .port_listing import DEVICE, add_ports

MOST_HOSTS = 10_000

_LSMOD_HEADING = re.compile(r"Module +Size +Used by")
_LSMOD_PIPED = re.compile(r"\blsmod *\|")
_LSMOD_ROW = re.compile(r"\w+ +[0-9]+ +[0-9]+\b")
# The lines that stand for each command's output.
_OUTPUTS = {
    logs.KERNEL: logs.KERNEL_LINES,
    logs.PASTED: TOOL_LINES,
    platforms.ESXI_DEVICES: platforms.ESXI_DEVICE.pattern,
    platforms.ESXI_PACKAGES: platforms.ESXI_PACKAGE.pattern,
    platforms.ILLUMOS_DEVICES: platforms.ILLUMOS_DEVICE.pattern,
    platforms.ILLUMOS_LINKS: platforms.ILLUMOS_LINK.pattern,
}


def read_pasted(text: str) -> dict[str, Evidence]:
    """By the name that the text gives each host. Unless it lists the ports of several, it is all of one host."""
    parts = list(by_host(plain_lines(text)))
    if sum(any(map(DEVICE.match, lines)) for _, lines in parts) < 2:
        parts = [("", [line for _, lines in parts for line in lines])]
    if len(parts) > MOST_HOSTS:
        raise InvalidValue(f"the text is of more than {MOST_HOSTS:,} hosts; split it")
    hosts = {name: Evidence(complete=False) for name, _ in parts}
    for name, lines in parts:
        _add_lines(hosts[name], lines)
    return {name: found for name, found in hosts.items() if len(hosts) == 1 or found.texts or found.outputs}


def add_pasted(evidence: Evidence, text: str) -> None:
    _add_lines(evidence, plain_lines(text))


def _add_lines(evidence: Evidence, lines: list[str]) -> None:
    add_ports(evidence, lines)
    add_functions(evidence, lines)
    _add_modules(evidence, lines)
    # Where lspci's headings are there, a PCIe link is read with its card, and that of another device is no matter.
    has_headings = lists_functions(lines)
    text = "\n".join(line for line in lines if not (has_headings and line.startswith("Lnk")))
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
