"""Reads what the script of script.py printed."""

import re
from collections.abc import Iterable
from itertools import pairwise

from ...module_utils.base.commands import Output
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Command, Row, kept_lines


class CutShort(Exception):
    """The script did not run to its end."""


def read_transcript(printed: str, mark: str, table: Iterable[Row]) -> Evidence:
    # Whatever stands before the first heading was printed by a login script.
    parts = [part.partition("\n")[::2] for part in printed.split(f"\n{mark} ")[1:]]
    if not parts or parts[-1][0] != "end":
        raise CutShort
    filters = {row.name: row.lines for row in table if isinstance(row, Command)}
    evidence = Evidence(complete=True)
    for (heading, body), (next_heading, next_body) in pairwise(parts):
        kind, _, label = heading.partition(" ")
        if kind == "present":
            _add_files(evidence, body, next_body, one_file=next_heading == "tail")
        elif kind == "links":
            for path, target in re.findall(r"^l[^/\n]*(/.*?) -> (.*)$", body, re.MULTILINE):
                evidence.add_link(path, target)
        elif kind == "entries":
            for letters, path in re.findall(r"^[-a-z]([-a-zA-Z]{9})[^/\n]*(/.*)$", body, re.MULTILINE):
                evidence.add_entry(path, _mode(letters))
        elif kind == "output" and (status := re.fullmatch("status ([0-9]{1,3})", next_heading)):
            name, _, subject = label.rpartition(" ")
            stderr = next_body and f"{next_body}\n"
            evidence.add_output(name, subject, Output(int(status[1]), kept_lines(body, filters.get(name)), stderr))
    return evidence


def _add_files(evidence: Evidence, listing: str, found: str, *, one_file: bool) -> None:
    readable: dict[str, list[str]] = {}
    for state, path in re.findall("^([re])(/.*)$", listing, re.MULTILINE):
        evidence.add_entry(path)
        if state == "r":
            readable[path] = [found] if one_file else []
    if not one_file:
        _share_out(found, readable)
    for path, lines in readable.items():
        # One row may filter a directory's files and another read some of them whole, in either order.
        evidence.add_text(path, max("".join(lines), evidence.texts.get(path, ""), key=len))


def _share_out(found: str, files: dict[str, list[str]]) -> None:
    """grep prints PATH:LINE, and both may hold colons."""
    last = None
    finished: set[str | None] = set()
    for line in found.split("\n"):
        colon = line.find(":")
        while 0 <= colon < 4096 and line[:colon] not in files:
            colon = line.find(":", colon + 1)
        path = line[:colon]
        if colon < 0 or path not in files:
            continue
        if path != last:
            finished.add(last)
            last = path
        # A file that two globs match is printed twice.
        if path not in finished:
            files[path].append(line[colon + 1 :] + "\n")


def _mode(letters: str) -> int:
    """From rwsr-xr-x."""
    mode = sum(0o400 >> place for place, letter in enumerate(letters) if letter in "rwxst")
    return mode | sum(0o4000 >> place for place, letter in enumerate(letters[2::3]) if letter in "sStT")
