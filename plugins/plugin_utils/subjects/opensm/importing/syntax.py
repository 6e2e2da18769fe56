"""Splits a partitions.conf into rules as opensm does (osm_prtn_config.c), and goes on where opensm gives up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .....module_utils.base.finding import InvalidValue
from .....module_utils.base.secret import hide_keys
from .warnings import ParserWarnings

LONGEST_LINE = 4094

_COLON_GUID = re.compile("(?:[0-9a-fA-F]{2,4}:){3}[0-9a-fA-F]{2}")


class Token(NamedTuple):
    """`value` is None without an equals sign, which opensm tells from an empty value."""

    line: int
    name: str
    value: str | None

    def __str__(self) -> str:
        return (self.name if self.value is None else f"{self.name}={self.value}")[:80]


@dataclass
class Statement:
    title: Token
    flags: list[Token]
    members: list[Token] = field(default_factory=list)


def statements(text: str, warnings: ParserWarnings) -> list[Statement]:
    """Raises InvalidValue for text that is no rule, and whose meaning cannot be told."""
    found: list[Statement] = []
    is_open = False
    header: list[str] = []
    began = 0
    for number, line in _lines(text, warnings):
        *ended, last = line.split(";")
        for at, part in enumerate((*ended, last)):
            body, ends = part.strip(" \t"), at < len(ended)
            if is_open and ":" in body and "mgid" not in body and not _COLON_GUID.search(body):
                warnings.rejected(number, 'the rule before this one does not end with ";"')
                is_open = False
            if not body and ends:
                warnings.rejected(
                    number, 'a ";" stands alone (this depends on the bytes of the lines before it)', surely=False
                )
            elif body and not is_open:
                began = began if header else number
                start, colon, body = body.partition(":")
                header.append(start)
                if not colon and ends:
                    break
                if not colon:
                    continue
                if len(header) > 1:
                    warnings.rejected(began, 'the ":" is not on the same line as the name')
                title, *flags = _tokens(began, " ".join(header))
                found.append(Statement(title, flags))
                header, is_open = [], True
            if is_open:
                found[-1].members.extend(_members(number, body, ends, warnings))
                is_open = not ends
        if header and ended:
            break
    if header:
        raise InvalidValue(
            f'line {began}: {hide_keys(header[0])[:60]!r} is not a rule such as "name=0x0010: GUID=full;"'
        )
    if not found:
        warnings.warn(0, "the file has no rule, so opensm opens the fabric")
    return found


def _lines(text: str, warnings: ParserWarnings) -> Iterator[tuple[int, str]]:
    if "\0" in text:
        raise InvalidValue("this is not a text file in ASCII or UTF-8")
    if text.startswith("\ufeff"):
        warnings.rejected(1, "the file starts with a byte order mark", surely=False)
    if "\r" in text:
        after_a_rule = bool(re.search("^[^#\n]*;[ \t]*\r", text, re.MULTILINE))
        warnings.rejected(text.count("\n", 0, text.index("\r")) + 1, "the lines end in CRLF", surely=after_a_rule)
    for number, line in enumerate(re.split("\r\n?|\n", text.removeprefix("\ufeff")), 1):
        if len(line.encode()) > LONGEST_LINE:
            warnings.rejected(
                number, f"the line is cut after {LONGEST_LINE} bytes (or, with luck, only loses a member)", surely=False
            )
        yield number, line.partition("#")[0]


def _tokens(line: int, text: str) -> list[Token]:
    parts = (part.partition("=") for part in text.split(","))
    return [Token(line, name.strip(" \t"), value.strip(" \t") if equals else None) for name, equals, value in parts]


def _members(line: int, text: str, ends: bool, warnings: ParserWarnings) -> Iterator[Token]:
    tokens = _tokens(line, text)
    for at, token in enumerate(tokens):
        if token.name != "mgid":
            yield token
            continue
        # A multicast group takes the rest of its line.
        if token.value is None:
            warnings.rejected(line, "mgid has no address, which even crashes opensm")
        elif ends and token is tokens[-1]:
            warnings.rejected(line, 'a ";" follows the address of an mgid', surely=False)
        for lost in tokens[at + 1 :]:
            if re.match("[0-9]|ALL|SELF", lost.name):
                warnings.warn(line, f"{lost} is on the line of an mgid, so it is no member")
        warnings.not_carried(line, f"the multicast group {token}; IPoIB makes its own groups as hosts join them")
        return
