"""Runs mstconfig's set: declined, to have the tool check the values, or for real."""

import re
from typing import Dict, List, Optional, Sequence, Tuple

from ...base.commands import Output, find_program, run
from ...base.finding import Finding
from ...devices import mstconfig
from ...devices.cards import Card
from ...devices.flint import last_error
from ...maintenance import journal
from ...maintenance.host import run_to_the_end
from .compare import Wanted, invalid
from .names import split

_TIMEOUT = 180


def validate(card: Card, writes: Sequence[Wanted]) -> Tuple[Dict[str, int], List[Finding]]:
    """The number of each value that the tool takes, and the problem with each other one. Nothing is written.

    The tool checks a value against the card's own limits only once it may write, and cannot check a hidden setting.
    """
    numbers: Dict[str, int] = {}
    problems = []
    for pci, group in _by_function(card, [each for each in writes if each.setting]).items():
        new = _new_values(_declined(pci, group))
        for each in group:
            name = split(each.name).for_the_tool
            # One bad value ends the tool, so each is then tried alone.
            alone = None if name in new else _declined(pci, [each])
            cell = (_new_values(alone) if alone else new).get(name)
            if each.value.fits(cell):
                numbers[each.name] = mstconfig.number_in(cell) or 0
            else:
                why = f"mstconfig says: {last_error(alone)}" if alone and not cell else f"mstconfig reads it as {cell}"
                problems.append(invalid(card, f"{each.name} cannot be {each.value}: {why}", _choices(pci, each)))
    return numbers, problems


def store(card: Card, writes: Sequence[Wanted], lock: int) -> Optional[Output]:
    """Gives the tool's output, of a failure if there was one. Never with --force, which skips the card's limits."""
    output = None
    for pci, group in _by_function(card, writes).items():
        argv = [_program(), "-d", pci, "-y", "set", *_arguments(group)]
        output = run_to_the_end(argv, log=journal.path_of(card.pci, "set.log"), lock=lock)
        if not output.ok:
            break
    return output


def _declined(pci: str, writes: Sequence[Wanted]) -> Output:
    return run([_program(), "-d", pci, "set", *_arguments(writes)], timeout=_TIMEOUT, stdin="n\n" * 4)


def _new_values(output: Output) -> Dict[str, str]:
    return {name: row["New"] for name, row in (mstconfig.read_table(output.stdout) or {}).items() if "New" in row}


def _choices(pci: str, wanted: Wanted) -> str:
    listing = run([_program(), "-d", pci, "show_confs"], timeout=_TIMEOUT).stdout
    found = re.search(rf"\b{re.escape(split(wanted.name).base)}(?:_P[0-9])?=<(\S+\|\S+?)>", listing)
    return (
        f"write one of {', '.join(found.group(1).split('|'))}" if found else "write a number that the setting can hold"
    )


def _by_function(card: Card, writes: Sequence[Wanted]) -> Dict[str, List[Wanted]]:
    groups: Dict[str, List[Wanted]] = {}
    for each in writes:
        groups.setdefault(f"{card.pci[:-1]}{split(each.name).function}", []).append(each)
    return groups


def _arguments(writes: Sequence[Wanted]) -> List[str]:
    return [f"{split(each.name).for_the_tool}={each.value.argument}" for each in writes]


def _program() -> str:
    return find_program(*mstconfig.PROGRAMS) or mstconfig.PROGRAMS[0]
