"""Cuts a log of any size down to the lines that Linkup can read, in one pass and in little memory."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

import re2

from ...module_utils.devices.logs import KERNEL_LINES, OPENSM_LINES
from ..subjects.logs.api import KERNEL_LOG, programs
from .decoding import decoded
from .unwrapping import LONGEST_LINE

_BLOCK = 4 * 1024**2
# Of each kind of message. That is enough for each rank of a large job to have its say, and ends a flood.
_MOST_LINES = 4000
_MOST_CLUES = 8
_MOST_KEPT = 12 * 1024**2
# Open MPI names its host only at the end of a help text, and UCX its peer on the next line.
_LINES_AFTER = {"Open MPI": 12, "UCX": 1}


def lines_that_matter(first_bytes: bytes, file: BinaryIO) -> str:
    """`file` has the rest, and may be a pipe."""
    kinds = _kinds()
    counts, kept, size = Counter[str](), list[bytes](), 0
    # Searching for one pattern that joins all is what takes the time. A kind leaves it once it has its share.
    single = {pattern: _compile(pattern) for pattern in kinds}
    joined = _compile("|".join(kinds))
    for block in _blocks(first_bytes, file):
        at = 0
        while found := joined.search(block, at):
            start = max(block.rfind(b"\n", at, found.start()) + 1, at, found.start() - LONGEST_LINE)
            # The pattern's longest match may run over the line's end.
            fitting = [pattern for pattern in kinds if single[pattern].match(block, found.start(), found.end())]
            at = _end_of_lines(block, found.end(), 1 + max((kinds[pattern][1] for pattern in fitting), default=0))
            kept.append(block[start : min(at, found.end() + LONGEST_LINE)].rstrip() + b"\n")
            size += len(kept[-1])
            counts.update(fitting)
            full = [each for each in fitting if counts[each] >= (kinds[each][0] if size < _MOST_KEPT else _MOST_CLUES)]
            if full:
                kinds = {pattern: rule for pattern, rule in kinds.items() if pattern not in full}
                joined = _compile("|".join(kinds) or "[^\\x00-\\xff]")
    return b"".join(kept).decode(errors="replace")


def _kinds() -> dict[str, tuple[int, int]]:
    """By pattern: how many lines are kept, and how many more after each."""
    kinds = dict.fromkeys((KERNEL_LINES, OPENSM_LINES), (_MOST_LINES, 0))
    for program in programs():
        after = _LINES_AFTER.get(program.program, 0)
        for signature in program.signatures if program.log != KERNEL_LOG else ():
            # Each host's address is needed, to tell which host a peer is.
            most = _MOST_CLUES if signature.clue and signature.clue != "address" else _MOST_LINES
            kinds[_across_lines(signature.pattern) if after else signature.pattern] = (most, after)
        kinds[program.recognised_by] = (1, 0)
        if program.errors:
            kinds[program.errors] = (_MOST_LINES, 0)
    return kinds


def _across_lines(pattern: str) -> str:
    """A space that is not in a class of letters, and has no count, stands for any white space."""
    return re.sub(r"\\.|\[(?:\\.|[^\]])*\]| (?![?+*])", lambda found: r"\s+" if found[0] == " " else found[0], pattern)


def _compile(pattern: str) -> "re2._Regexp":
    options = re2.Options()
    options.never_capture, options.max_mem, options.encoding = True, 48 * 1024**2, re2.Options.Encoding.LATIN1
    return re2.compile(_without_names(pattern).encode(), options)


def _without_names(pattern: str) -> str:
    return re.sub(r"\(\?P<\w+>", "(?:", pattern)


def _blocks(block: bytes, file: BinaryIO) -> Iterator[bytes]:
    """Each ends with a line, unless a line is longer than a block."""
    _, encoding = decoded(block[:1024])
    recode = codecs.getincrementaldecoder(encoding)("replace").decode
    rest = b""
    while block:
        whole = rest + (recode(block).encode() if encoding == "utf-16" else block)
        end = whole.rfind(b"\n") + 1 or len(whole)
        yield whole[:end]
        rest, block = whole[end:], file.read(_BLOCK)
    yield rest


def _end_of_lines(block: bytes, at: int, count: int) -> int:
    for _ in range(count):
        at = block.find(b"\n", at) + 1 or len(block)
    return at
