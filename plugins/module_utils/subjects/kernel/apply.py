"""Mends the running and the next kernel, and says what is still wrong."""

from typing import List, NamedTuple, Set

from ...base.outcome import Outcome
from ...devices import adapters, packages, system
from ...devices.cards import Card
from ...evidence.live import collect
from ..drivers import facts as stack
from . import facts as next_boot
from .compare import mends, next_boot_findings
from .repair import repair


class _Host(NamedTuple):
    system: system.System
    cards: List[Card]
    stack: stack.Stack
    facts: next_boot.Facts


def converge(outcome: Outcome) -> None:
    host = _look()
    outcome.values.update(running=host.system.kernel, next=host.facts.next.release if host.facts.next else None)
    tried: Set[str] = set()
    complaints = []
    while True:
        due = [mend for mend in mends(host.system, host.cards, host.facts) if str(mend) not in tried]
        if not due:
            break
        packages.require_supported(host.system)
        for mend in due:
            tried.add(str(mend))
            output = None if outcome.check_mode else repair(mend, host.system, host.facts)
            if outcome.check_mode or output is not None:
                outcome.changed(str(mend))
                outcome.diff(f"kernel {mend.release}", None, str(mend))
            if output is not None and not output.ok:
                complaints.append(f"; trying to {mend} gave: {output.error_text()}")
        if outcome.check_mode:
            return
        host = _look()
    outcome.findings += [
        finding._replace(seen=finding.seen + "".join(complaints)) for finding in next_boot_findings(*host)
    ]


def _look() -> _Host:
    evidence = collect((*system.ROWS, *adapters.ROWS, *stack.ROWS, *next_boot.ROWS))
    running = system.read_system(evidence)
    cards = adapters.read_adapters(evidence).cards
    return _Host(running, cards, stack.read_stack(evidence, running), next_boot.read(evidence, running))
