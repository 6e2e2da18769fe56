"""Gives back the lines that programs printed, from a text that a terminal, a mail or a web page has passed on."""

import contextlib
import itertools
import json
import re
from collections.abc import Iterator

from ..subjects.logs.api import signatures
from .port_listing import DEVICE, LABELS
from .prefixes import ANY_PREFIX

LONGEST_LINE = 2000

# What ftfy leaves of a terminal's codes: window titles, and modes such as bracketed paste.
_TERMINAL_MODES = re.compile(r"\x1b\[\?[0-9;]*[A-Za-z]|\x1b\][^\x07\x1b]*\x07")
_QUOTING = re.compile(r"^(?:[ \t]*>)+")
_CODE_MARKS = re.compile(
    r"\[/?code\]|</?(?:pre|code)>|\{(?:code(?::\w+)?|noformat)\}|```\w*$|```|^~~~\w*$", re.IGNORECASE
)

_KERNEL_TIME = r"\[ *\d+\.\d{6}\] "
_JOB_LINE = r"[\w.-]{1,64}:\d+:\d+ \[-?\d+\] |\[[\w.-]{1,64}:\d+ *:"
_RDMA_LINK = r"link \w+/\d+ "
# As early releases of iproute2 print it.
_OLD_RDMA_LINK = re.compile(r"\b\d{1,4}/\d{1,3}: ([\w.-]{1,64}/\d{1,3}): (?=subnet_prefix |state )")
_LABEL = rf"(?i:{'|'.join(label.replace(' ', '[ _]') for label in LABELS)}):\s|Port \d+:|port:\s+\d"
# Only a program begins a line so. Any other line may be the rest of the one before it.
FIRST_WORDS = re.compile(
    rf"{ANY_PREFIX.pattern}|\S+: (?:{_KERNEL_TIME}|{_RDMA_LINK})|"
    rf"{_KERNEL_TIME}|{_JOB_LINE}|{_RDMA_LINK}|{_LABEL}|{DEVICE.pattern}|/sys/|[$#] |\S+@\S+.*[$#]|-----"
    r"|\w{3} [ \d]\d \d\d:|\d{4}-\d\d-\d\d|\[\w{3} \w{3} [ \d]\d |[a-z][a-z0-9.-]*\d[a-z0-9.-]*: \S|\w+ +\d+ +\d+\b"
    r"|(?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7] [A-Z]|Lnk(?:Cap|Sta)|Kernel |Module +Size|[IWEF]\d{4} "
)
_WITHIN_A_LINE = re.compile(rf"(?<=\s)(?={_KERNEL_TIME}|{_JOB_LINE}|{_RDMA_LINK})")
_LISTING_LINE = re.compile(rf"(?<=\s)(?<!Physical )(?<!phys )(?={_LABEL}|CA '|Infiniband device '|hca_id:)")
# Signatures read across lines. Only these are read line by line, and are long enough to be broken.
_READ_BY_LINE = re.compile(
    rf"{_KERNEL_TIME}|{_RDMA_LINK}|mlx[45]_\w+ |kernel: |0x\w\w -> |ERR \w{{4}}:"
    r"|:[0-9a-f]{2}\.[0-7] [A-Z]|Lnk\w+:|gid:"
)
# The widths at which mail programs, editors and terminals break lines.
_WIDTHS = range(50, 133)
_TERMINAL_WIDTHS = (80, 120, 132)


def plain_lines(text: str) -> list[str]:
    lines = [_OLD_RDMA_LINK.sub(r"link \1 ", _repaired(_from_docker(line))) for line in text.splitlines()]
    return [
        part.strip("` \t")[:LONGEST_LINE]
        for line in _rejoined(lines)
        for part in _taken_apart(_CODE_MARKS.sub("", line.strip()))
    ]


def _from_docker(line: str) -> str:
    """Docker keeps each line of a container's log as a JSON object."""
    if line.startswith('{"log":"'):
        with contextlib.suppress(ValueError, RecursionError):
            return str(json.loads(line)["log"]).rstrip("\r\n")
    return line


def _repaired(line: str) -> str:
    """Without colours, entities, hard spaces and curly quotes."""
    if line.isascii() and "\x1b" not in line and "&" not in line:
        return line
    from ftfy import fix_text

    return fix_text(_TERMINAL_MODES.sub("", line), unescape_html=True, normalization="NFKC")


def _rejoined(lines: list[str]) -> Iterator[str]:
    """Also takes off a mail's quoting. A line was broken if the next one's first word would not have fitted on it."""
    width = max(map(len, lines), default=0)
    bare = [_QUOTING.sub("", line) for line in lines]
    if width not in _WIDTHS:
        yield from bare
        return
    before = ["", *lines]
    continues = [
        bool(line.strip())
        and len(above) + 1 + len(line.split(maxsplit=1)[0]) > width
        and not FIRST_WORDS.match(line.lstrip())
        for above, line in zip(before, bare, strict=False)
    ]
    breaks = list(itertools.compress(zip(before, bare, strict=False), continues))
    breaks_words = width in _TERMINAL_WIDTHS and _are_of_a_terminal(breaks, width)
    parts: list[str] = []
    # Each may also be a line of its own, which merely follows the longest one.
    rests: list[str] = []
    for above, line, is_rest in zip(before, bare, continues, strict=False):
        if breaks_words and len(above) == width:
            parts.append(line)
        elif is_rest and not breaks_words and parts and _READ_BY_LINE.search(parts[0]):
            parts.append(f" {line.lstrip()}")
            rests.append(line)
        else:
            yield from ("".join(parts), *rests)
            parts, rests = [line], []
    yield from ("".join(parts), *rests)


def _are_of_a_terminal(breaks: list[tuple[str, str]], width: int) -> bool:
    """A terminal breaks in the middle of a word. So all its broken lines are full, and few end with a whole word."""
    ends = [(above.split()[-1], line.split()[0]) for above, line in breaks if len(above) == width and above.strip()]
    words = {word for signature in signatures().values() for example in signature.examples for word in example.split()}
    between_words = sum(last in words or first in words for last, first in ends if last + first not in words)
    keeps_spaces = any(above.endswith(" ") or line.startswith(" ") for above, line in breaks)
    return len(ends) > max(0.8 * len(breaks), 1) and (keeps_spaces or 2 * between_words < len(ends))


def _taken_apart(line: str) -> list[str]:
    """A web page that shows text as a paragraph has run its lines together."""
    if len(line) < 120:
        return [line]
    parts = _WITHIN_A_LINE.split(line)
    # The first may be only the prefix of the second.
    if len(parts) > 1 and not _WITHIN_A_LINE.match(f" {parts[0]}", 1) and len(parts[0]) < 100:
        parts[:2] = [parts[0] + parts[1]]
    listings = ((part, _LISTING_LINE.split(part)) for part in parts)
    return [each for part, listing in listings for each in (listing if len(listing) > 4 else [part])]
