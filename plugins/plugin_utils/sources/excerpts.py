"""Finds the programs' known messages in one host's lines, also where a message spans several."""

import bisect
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..subjects.logs.api import CONTAINER, KERNEL_LOG, UNKNOWN_ERROR, Program, Signature, programs
from .prefixes import Line, short_name

# How far from a message its host's name may stand: before it, or in Open MPI's help texts after it.
_BEFORE, _AFTER = 160, 700
# A new message of a job. A pattern's `.` never passes one.
_NEW_MESSAGE = re.compile(r"[\w.-]{1,64}:\d+:\d+ \[-?\d+\] |[IWEF]\d{4} |-----")


class Found(NamedTuple):
    """`host` is the name that the message itself gives, if any. `key` is that of its signature."""

    line: int
    key: str
    text: str
    host: str = ""
    signature: Signature | None = None


class _Flow:
    """The lines as one text, in which each run of white space is one letter."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines, self._starts, parts, length = lines, [], [], 0
        for line in lines:
            parts.append(("\n" if _NEW_MESSAGE.match(line.text) else " ") + " ".join(line.text.split()))
            self._starts.append(length)
            length += len(parts[-1])
        self.text = "".join(parts)

    def line_at(self, offset: int) -> Line:
        return self._lines[bisect.bisect_right(self._starts, offset) - 1]

    def host_at(self, offset: int, program: Program) -> str:
        if not program.host:
            return ""
        start = max(offset - _BEFORE, self.text.rfind("\n", max(0, offset - _BEFORE), offset), 0)
        end = self.text.find("\n", offset, offset + _AFTER)
        before = list(re.finditer(program.host, self.text[start:offset]))
        found = before[-1] if before else None
        if not found and "Local host" in program.host:
            found = re.search(program.host, self.text[offset : offset + _AFTER if end < 0 else end])
        return short_name(next(filter(None, found.groups()))) if found else ""


def recognised_programs(text: str) -> list[str]:
    return [program.program for program in programs() if re.search(program.recognised_by, text)]


def excerpts_of(lines: Sequence[Line]) -> list[Found]:
    flow = _Flow(lines)
    found: list[Found] = []
    for program in programs():
        if program.log != KERNEL_LOG:
            found.extend(_known(flow, program))
    explained = {each.line for each in found}
    for program in programs():
        for error in re.finditer(program.errors, flow.text) if program.errors else ():
            line = flow.line_at(error.start())
            # The message may begin on the next line.
            if explained.isdisjoint((line.number, flow.line_at(error.end()).number)):
                found.append(Found(line.number, UNKNOWN_ERROR, line.text[:300], flow.host_at(error.start(), program)))
    found += [Found(line.number, CONTAINER, "") for line in lines if line.in_container][:1]
    # srun and mpirun give only a rank, whose host another of its lines may name.
    ranks = {line.number: line.rank for line in lines if line.rank}
    hosts = {ranks[each.line]: each.host for each in found if each.host and each.line in ranks}
    return sorted(
        (each._replace(host=each.host or hosts.get(ranks.get(each.line, ""), "")) for each in found),
        key=lambda each: each.line,
    )


def _known(flow: _Flow, program: Program) -> Iterator[Found]:
    for signature in program.signatures:
        seen = set()
        for match in signature.regex.finditer(flow.text):
            if signature.means and program.harmless and re.search(program.harmless, flow.line_at(match.start()).text):
                continue
            host, text = flow.host_at(match.start(), program), " ".join(match[0].split())
            # A job's log repeats its clues on every line.
            if not signature.clue or (host, text) not in seen or "WARN" in flow.line_at(match.start()).text:
                seen.add((host, text))
                yield Found(flow.line_at(match.start()).number, signature.key, text, host, signature)
