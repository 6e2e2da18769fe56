"""Repairs the running and the next kernel, and reports what is still wrong."""

from typing import List, NamedTuple, Set

from ...base.operations import Change
from ...base.outcome import Outcome
from ...devices import adapters, kernel_modules, packages, system
from ...devices.cards import Card
from ...evidence.live import collect
from . import facts
from .api import KernelResult
from .compare import boot_findings, repairs
from .repair import run_repair


class _Host(NamedTuple):
    system: system.System
    cards: List[Card]
    kernels: facts.Facts


def converge(outcome: Outcome) -> None:
    host = _look()
    outcome.returns(KernelResult(host.system.kernel, host.kernels.next.release if host.kernels.next else None))
    tried: Set[Change] = set()
    tool_errors = []
    while True:
        due = [repair for repair in repairs(*host) if repair.as_change() not in tried]
        if not due:
            break
        packages.require_supported(host.system)
        for repair in due:
            tried.add(repair.as_change())
            output = None if outcome.check_mode else run_repair(repair, host.system)
            if outcome.check_mode or output is not None:
                outcome.changed(repair.as_change())
                outcome.diff(f"kernel {repair.release}", None, str(repair))
            if output is not None and not output.ok:
                tool_errors.append(f"; trying to {repair} gave: {output.error_text()}")
        if outcome.check_mode:
            return
        host = _look()
    outcome.findings += [finding._replace(seen=finding.seen + "".join(tool_errors)) for finding in boot_findings(*host)]


def _look() -> _Host:
    evidence = collect((*system.ROWS, *adapters.ROWS, *kernel_modules.ROWS, *facts.ROWS))
    running = system.read_system(evidence)
    return _Host(running, adapters.read_adapters(evidence).cards, facts.read(evidence, running))
