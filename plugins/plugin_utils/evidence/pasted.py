"""Reads a text of tools' output, as people paste it when they ask for help: any tools, in any order."""

import re

from ...module_utils.commands import Output
from ...module_utils.survey import logs, platforms
from ...module_utils.survey.evidence import Evidence
from ...module_utils.survey.rows import kept_lines
from ..logs.tools import TOOL_LINES
from .pci_listing import add_functions, lists_functions
from .port_listing import add_ports

_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")
_LSMOD_HEADING = re.compile(r"Module +Size +Used by")
_LSMOD_ROW = re.compile(r"\w+ +[0-9]+ +[0-9]+\b")
_PLATFORM_TOOLS = {
    platforms.ESXI_DEVICES: platforms.ESXI_DEVICE,
    platforms.ESXI_PACKAGES: platforms.ESXI_PACKAGE,
    platforms.ILLUMOS_DEVICES: platforms.ILLUMOS_DEVICE,
    platforms.ILLUMOS_LINKS: platforms.ILLUMOS_LINK,
}


def add_pasted(evidence: Evidence, text: str) -> None:
    lines = [_plain(line) for line in text.splitlines()]
    add_ports(evidence, lines)
    add_functions(evidence, lines)
    _add_modules(evidence, lines)
    # Where lspci's headings are there, a PCIe link is read with its card, and that of another device is no matter.
    has_headings = lists_functions(lines)
    text = "\n".join(line for line in lines if not (has_headings and line.startswith("Lnk")))
    patterns = {logs.KERNEL: logs.KERNEL_LINES, logs.PASTED: TOOL_LINES}
    for name, pattern in {**patterns, **{name: row.pattern for name, row in _PLATFORM_TOOLS.items()}}.items():
        if kept := kept_lines(text, pattern):
            evidence.add_output(name, "", Output(0, kept, ""))
    if kept := kept_lines(text, logs.OPENSM_LINES):
        evidence.add_text(logs.OPENSM_LOG, kept)


def _plain(line: str) -> str:
    """Without a terminal's colours, a mail's quoting, or a web page's hard spaces and curly quotes."""
    line = _COLOURS.sub("", line[: 2 * logs.LONGEST_LINE]).translate({0xA0: " ", 0x2018: "'", 0x2019: "'"})
    return line.lstrip("> \t").rstrip()


def _add_modules(evidence: Evidence, lines: list[str]) -> None:
    """Without its heading, the list went through grep, and a module that is not in it may well be loaded."""
    rows = list(filter(_LSMOD_ROW.match, lines))
    if rows and any(map(_LSMOD_HEADING.match, lines)):
        evidence.add_text("/proc/modules", "".join(f"{row}\n" for row in rows))
