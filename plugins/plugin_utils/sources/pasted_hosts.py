"""Cleans a pasted text, and tells apart the hosts in it: people send the broken host beside one that works."""

import html
import re
from collections.abc import Iterator

from ...module_utils.devices.logs import LONGEST_LINE
from .port_listing import DEVICE

_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*\x07")
_CODE_MARKS = re.compile(r"\[/?code\]|</?(pre|code)>", re.IGNORECASE)
# [root@node01 ~]#, admin@node01:~$ and SUSE's node01:~ #.
_PROMPT = re.compile(r"(?:\(\S+\) )?\[?[\w.-]+@([\w-]+)(?:\.[\w.-]*)?(?: [^\]]*\]|:[^\s$#]*) ?[$#]|([\w-]+):[~/]\S* #")
_ANSIBLE_HEADING = re.compile(r"([\w.-]+) \| (?:CHANGED|SUCCESS|FAILED) \| rc=")
# As pdsh and clush print each line.
_LABELLED = re.compile(r"([\w.-]+):(?:\s+(.*))?")
_GUID = re.compile(r"(?:node[ _]guid|default gid):\s*(?:0x)?([0-9a-f:]{16,39})$", re.IGNORECASE)


def plain_lines(text: str) -> list[str]:
    """Without a terminal's colours, a mail's quoting, or a web page's markup, hard spaces and curly quotes."""
    lines = (html.unescape(_TERMINAL_CODES.sub("", line[: 2 * LONGEST_LINE])) for line in text.splitlines())
    unquoted = (line.translate({0xA0: " ", 0x2018: "'", 0x2019: "'"}).lstrip("> \t").rstrip() for line in lines)
    return [_CODE_MARKS.sub("", line).strip("` \t") for line in unquoted]


def by_host(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Lines that nothing gives to a host have no name."""
    labelled = [_LABELLED.fullmatch(line) for line in lines]
    # Any line may begin with a word and a colon, but only a host's name stands before a device's heading.
    labels = {match[1] for match in labelled if match and DEVICE.match(match[2] or "")}
    hosts: dict[str, list[str]] = {}
    current = ""
    for line, match in zip(lines, labelled, strict=True):
        if match and match[1] in labels:
            hosts.setdefault(match[1], []).append(match[2] or "")
            continue
        if prompt := _PROMPT.match(line) or _ANSIBLE_HEADING.match(line):
            current = next(filter(None, prompt.groups()))
        hosts.setdefault(current, []).append(line)
    # The first prompt is often not copied.
    first = next((name for name in hosts if name and name not in labels), None)
    if first and len(list(_by_guid(both := [*hosts.get("", ()), *hosts[first]]))) == 1:
        hosts.pop("", None)
        hosts[first] = both
    for name, own in hosts.items():
        for number, part in enumerate(_by_guid(own), 1):
            yield (name if number == 1 else f"{name}#{number}"), part


def _by_guid(lines: list[str]) -> Iterator[list[str]]:
    """A device that comes again with another GUID is another host's. With the same one, it is a later look."""
    guids: dict[str, str] = {}
    start = heading = 0
    device = None
    for at, line in enumerate(lines):
        if named := DEVICE.match(line):
            device, heading = f"{named[1]}/{named[2]}", at
        elif device and (found := _GUID.match(line)):
            guid = found[1].replace(":", "").lower()
            if guids.setdefault(device, guid) != guid:
                yield lines[start:heading]
                start, guids = heading, {device: guid}
            device = None
    yield lines[start:]
