"""Installs, persists and loads what the comparison found missing."""

from typing import List, NamedTuple, Sequence

from ...base.commands import run
from ...base.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ...base.outcome import Outcome
from ...devices import adapters, memlock, packages, system
from ...devices.cards import Card
from ...evidence.live import collect
from ..kernel.api import modules_missing
from . import facts as stack
from .api import DriversResult
from .compare import RELOADING_SYSTEMD, compare, installing, loading, no_adapter, required_modules

# mlx5_core waits up to two minutes for a card's firmware.
MODPROBE_SECONDS = 300


class _Host(NamedTuple):
    system: system.System
    cards: List[Card]
    stack: stack.Stack


def converge(device_names: str, outcome: Outcome) -> None:
    host = _look()
    outcome.returns(DriversResult(sorted({card.family for card in host.cards if card.family})))
    if not host.cards:
        outcome.findings.append(no_adapter()._replace(severity=WARNING))
        return
    shortfall = compare(*host, device_names)
    if shortfall.device_names:
        # First, since udev applies a package's rule as soon as the file is there.
        outcome.change_file(shortfall.device_names)
    if shortfall.packages:
        install(host.system, host.stack, shortfall.packages, outcome)
        if not outcome.check_mode:
            # The packages' own udev rules load modules, and a kernel package brings new ones.
            host = _look()
            shortfall = compare(*host, device_names)
            if shortfall.packages:
                absent = set(required_modules(host.cards)) - set(host.stack.modules.available or ())
                raise Refusal(modules_missing(host.system, sorted(absent)))
            if shortfall.device_names:
                # Only now is it known what the distribution's own rule does.
                outcome.change_file(shortfall.device_names)
    for change in shortfall.files:
        outcome.change_file(change)
    if shortfall.reload_systemd:
        _reload_systemd(outcome)
    if shortfall.modules:
        _load(shortfall.modules, outcome)
    if outcome.changes and not outcome.check_mode:
        _read_back(outcome)


def _look() -> _Host:
    evidence = collect((*system.ROWS, *adapters.ROWS, *stack.ROWS))
    running = system.read_system(evidence)
    return _Host(running, adapters.read_adapters(evidence).cards, stack.read_stack(evidence, running))


def install(
    target: system.System, present: stack.Stack, names: Sequence[str], outcome: Outcome, *, start: bool = True
) -> None:
    if not outcome.check_mode:
        packages.install(target, names, start=start)
    outcome.changed(installing(names))
    before = present.packages or []
    outcome.diff("packages", "\n".join(before), "\n".join(sorted([*before, *names])))


def _reload_systemd(outcome: Outcome) -> None:
    if not outcome.check_mode:
        # Older systemd reads system.conf only when it starts.
        run(["systemctl", "daemon-reexec"])
    outcome.changed(RELOADING_SYSTEMD)


def _load(modules: Sequence[str], outcome: Outcome) -> None:
    if not outcome.check_mode:
        output = run(["modprobe", "-a", *modules], timeout=MODPROBE_SECONDS)
        if not output.ok:
            raise Refusal(_load_failure(modules, output.error_text()))
    outcome.changed(loading(modules))


def _load_failure(modules: Sequence[str], error_text: str) -> Finding:
    if "Key was rejected" in error_text or "Required key not available" in error_text:
        code, fix = (
            "module-signature-rejected",
            "enrol the modules' key with mokutil --import, or use the inbox modules",
        )
    elif "Invalid argument" in error_text or "Unknown symbol" in error_text:
        code, fix = "module-stack-mixed", "keep either the vendor's modules or the kernel's, run depmod, and reboot"
    else:
        code, fix = "rdma-driver-not-loaded", "read the cause in dmesg"
    return Finding(code, WHOLE_HOST, error_text, f"{', '.join(modules)} loaded", fix)


def _read_back(outcome: Outcome) -> None:
    host = _look()
    left = compare(*host)
    if left.modules:
        raise Refusal(_load_failure(left.modules, f"modprobe succeeded, but {', '.join(left.modules)} did not load"))
    outcome.findings.extend(memlock.shortfalls(host.stack.memlock))
