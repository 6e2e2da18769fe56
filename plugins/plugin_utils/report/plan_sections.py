"""Merges the plan: a change is shown once, under the names of all the hosts that get it."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ..core.text import in_name_order

MOST_NAMED = 8

# What differs between similar hosts. The group's name stands for it in a merged line.
_OWN_VALUE = re.compile(
    r"(?P<GUID>\b(?:0x)?[0-9a-f]{16}\b)"
    r"|(?P<ADDRESS>\b[0-9]{1,3}(?:\.[0-9]{1,3}){3}/[0-9]+|\b[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7}/[0-9]+)"
)


def plan_sections(lines: Iterable[tuple[str, str]]) -> list[tuple[str, list[tuple[str, str]]]]:
    """Takes (host, change) pairs. Gives each set of hosts its rows, of a bullet and a text."""
    similar: dict[tuple[str, int], dict[str, str]] = {}
    repeats: Counter[tuple[str, str]] = Counter()
    for host, change in lines:
        shape = _OWN_VALUE.sub(lambda value: str(value.lastgroup), change)
        repeats[host, shape] += 1
        similar.setdefault((shape, repeats[host, shape]), {})[host] = change
    sections: dict[frozenset[str], list[tuple[str, str]]] = {}
    for changes in similar.values():
        sections.setdefault(frozenset(changes), []).extend(_merged(changes))
    return [(_all_of(in_name_order(hosts)), rows) for hosts, rows in sections.items()]


def _merged(changes: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The line, and below it each host's own values."""
    hosts = in_name_order(changes)
    values = [[value[0] for value in _OWN_VALUE.finditer(changes[host])] for host in hosts]
    differs = [len(set(column)) > 1 for column in itertools.zip_longest(*values)]
    remaining = iter(differs)
    yield "  -", _OWN_VALUE.sub(lambda value: str(value.lastgroup) if next(remaining) else value[0], changes[hosts[0]])
    if any(differs):
        own = [" ".join([host, *itertools.compress(each, differs)]) for host, each in zip(hosts, values, strict=True)]
        more = [f"and {len(own) - MOST_NAMED} more, which --diff shows"] if len(own) > MOST_NAMED else []
        yield "", ", ".join([*own[:MOST_NAMED], *more])


def _all_of(hosts: list[str]) -> str:
    """Leaves none out. Many are written as in an inventory: gpu[01:64]."""
    if len(hosts) <= MOST_NAMED:
        return ", ".join(hosts)
    runs: list[list[re.Match[str]]] = []
    for parts in filter(None, (re.fullmatch("(.*?)([0-9]{0,18})([^0-9]*)", host, re.DOTALL) for host in hosts)):
        if runs and parts[0] == _next_name(runs[-1][-1]):
            runs[-1].append(parts)
        else:
            runs.append([parts])
    return ", ".join(f"{first[1]}[{first[2]}:{rest[-1][2]}]{first[3]}" if rest else first[0] for first, *rest in runs)


def _next_name(parts: re.Match[str]) -> str | None:
    start, number, end = parts.groups()
    return f"{start}{int(number) + 1:0{len(number)}}{end}" if number else None
