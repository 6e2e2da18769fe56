"""The port_mode module's work."""

import errno
import os
from typing import Dict, List, Sequence

from ...base.commands import find_program, run
from ...base.files import FileChange, apply_change
from ...base.finding import INFO, WHOLE_HOST, Finding, Refusal
from ...base.operations import Change
from ...base.outcome import Outcome
from ...devices import mstconfig
from ...devices.flint import last_error
from ...devices.selection import shortfalls
from ...devices.system import System
from ...maintenance import drain, journal
from ...maintenance.cards import FIRMWARE, PORT_MODE
from ...maintenance.guards import Care, clear_the_way, connection_refusal
from ...maintenance.host import View, look, run_to_the_end, sole_access
from ...maintenance.links import await_links, links_of
from ...maintenance.mlx4_files import VENDOR_FILE
from ...maintenance.staged import MODE, Staged, pending_on
from ...maintenance.subnet_managers import opensm_restarted
from ..kernel.api import live_facts
from . import mlx4
from .api import REBUILD_INITRAMFS, SetModesResult
from .compare import ModeChange, compare, unsupported

_INITRAMFS_BUILDERS = (("update-initramfs", "-u", "-k"), ("dracut", "--force", "--kver"))


def converge(care: Care, switch_now: bool, outcome: Outcome) -> None:
    with sole_access(outcome.check_mode) as lock:
        view = look(PORT_MODE)
        if any(state.mlx4_types and state.link_types is None for state in view.facts.cards.values()):
            view = look(PORT_MODE, FIRMWARE)
        missing = shortfalls(view.ports, care.ports)
        if missing:
            seen = f"the host has {', '.join(port.name for port in view.ports) or 'no RDMA port'}"
            fix = "correct the match, or load the driver first with linkup.rdma.drivers"
            raise Refusal(Finding("port-not-found", WHOLE_HOST, seen, str(missing[0]), fix))
        changes, file, findings = compare(view.cards, view.ports, view.facts, care.ports)
        outcome.findings += findings

        stored = [change for change in changes if not change.by_driver]
        if stored:
            view = _store(stored, view, lock, outcome)
        switches = [change for change in changes if change.by_driver and (switch_now or not change.interrupts)]
        # Types that the driver refuses are not written down.
        if _switch(switches, view, care, outcome) and file:
            for change in () if outcome.check_mode or switch_now else changes:
                if change.interrupts:
                    # So that this card can prove the mode to the other hosts once a reboot has loaded it.
                    _write_journal(change, view, goes_down=False)
            _persist(file, view.system, outcome)

        waiting = {change.card.pci for change in changes if outcome.check_mode or change.by_driver}
        waiting -= {change.card.pci for change in switches}
        waiting |= {card.pci for card, state in view.flashable() if pending_on(card, state, view.ports).of_kind(MODE)}
        outcome.returns(SetModesResult(sorted(waiting)))


def _announce(change: ModeChange, outcome: Outcome) -> None:
    def listed(modes: Dict[int, str]) -> str:
        return "\n".join(f"port {port}: {mode}" for port, mode in sorted(modes.items()))

    outcome.changed(change.as_change())
    outcome.diff(f"port modes of {change.card.pci}", listed(change.before), listed(change.after))


def _write_journal(change: ModeChange, view: View, *, goes_down: bool) -> journal.Journal:
    pci = change.card.pci
    modes = [Staged(MODE, mode, str(port)).key for port, mode in change.after.items()]
    record = journal.staging(view.facts.cards[pci].journal, links_of(view.ports, pci), modes)
    record = record._replace(switched_mode=True, unsettled=record.unsettled or goes_down)
    journal.save(pci, record)
    return record


def _store(changes: Sequence[ModeChange], view: View, lock: int, outcome: Outcome) -> View:
    for change in changes:
        _announce(change, outcome)
    if outcome.check_mode:
        return view
    program = find_program(*mstconfig.PROGRAMS) or mstconfig.PROGRAMS[0]
    outputs = {}
    for change in changes:
        pci = change.card.pci
        _write_journal(change, view, goes_down=False)
        settings = [f"LINK_TYPE_P{port}={mstconfig.NUMBERS[mode]}" for port, mode in sorted(change.after.items())]
        argv = [program, "-d", pci, "-y", "set", *settings]
        outputs[pci] = run_to_the_end(argv, log=journal.path_of(pci, "set.log"), lock=lock)
    view = look(PORT_MODE)
    for change in changes:
        pci = change.card.pci
        read_back = {each.connector: each.next_boot for each in view.facts.cards[pci].link_types or ()}
        if any(read_back.get(port) != mode for port, mode in change.after.items()):
            seen = f"the card did not store its new port mode; mstconfig ended with: {last_error(outputs[pci])}"
            fix = f"fix the error in {journal.path_of(pci, 'set.log')} on the host, and run again"
            outcome.findings.append(Finding("port-mode-set-failed", pci, seen, str(change), fix))
        elif "power cycle" in outputs[pci].stdout:
            seen, fix = "mstconfig says that only a power cycle loads the new mode", "power-cycle the host"
            outcome.findings.append(Finding("power-cycle-needed", pci, seen, "the new mode running", fix, INFO))
    return view


def _switch(changes: Sequence[ModeChange], view: View, care: Care, outcome: Outcome) -> bool:
    """Whether the driver took every type."""
    going_down = [change.card for change in changes if change.interrupts]
    if going_down:
        cut_off = connection_refusal(going_down)
        if cut_off:
            raise Refusal(cut_off._replace(fix="reach the host by another network, or reboot it with apply: later"))
        clear_the_way(going_down, view, care, outcome)
    refusals = []
    # A run that died after its switch has neither waited for the links nor resumed the host.
    records = {
        card.pci: state.journal
        for card, state in view.flashable()
        if state.mlx4_types and state.journal.switched_mode and state.journal.unsettled and not outcome.check_mode
        if not pending_on(card, state, view.ports).changes
    }
    addresses = {card.pci for card in going_down}
    with opensm_restarted([port for port in view.ports if port.card in addresses], outcome):
        for change in changes:
            record = None if outcome.check_mode else _write_journal(change, view, goes_down=change.interrupts)
            refused = mlx4.switch(change.card.pci, change.after) if record else {}
            if refused:
                journal.save(change.card.pci, view.facts.cards[change.card.pci].journal)
                refusals.append(_refusal(change, refused, view))
                continue
            _announce(change, outcome)
            if record and change.interrupts:
                records[change.card.pci] = record
    links = {pci: record.links for pci, record in records.items()}
    lost = await_links(links, care.ports, care.wait) if links else []
    outcome.findings += refusals + lost
    for pci in records.keys() - {finding.subject for finding in lost}:
        journal.save(pci, records[pci]._replace(links=[], unsettled=False))
    if (going_down or records) and not lost:
        drain.resume(care.resume, outcome)
    return not refusals


def _refusal(change: ModeChange, refused: Dict[int, int], view: View) -> Finding:
    pci = change.card.pci
    connector, number = min(refused.items())
    if number not in (errno.EOPNOTSUPP, errno.EINVAL):
        fix = "with SR-IOV on, the driver fixes the port types: turn it off for this run"
        seen = f"the driver refused mlx4_port{connector}: {os.strerror(number)}"
        return Finding("port-mode-set-failed", pci, seen, str(change), fix)
    port = next(port for port in view.ports if (port.card, port.connector) == (pci, connector))
    mode = change.after[connector]
    finding = unsupported(port, mode, f"stays {port.link_layer}: its driver refuses {mode}")
    if len(set(change.after.values())) > 1:
        return finding._replace(fix=f"some cards want both ports alike, so try that first. Otherwise {finding.fix}")
    return finding


def _persist(change: FileChange, system: System, outcome: Outcome) -> None:
    outcome.change_file(change)
    # The driver is usually loaded from the initramfs, with the options, or Red Hat's file, that were copied into it.
    builder = next((argv for argv in _INITRAMFS_BUILDERS if find_program(argv[0])), None)
    if change.path == VENDOR_FILE or builder is None:
        return
    for release in _kernels_to_boot(system):
        command = [*builder, release]
        outcome.changed(Change(REBUILD_INITRAMFS, release, f"rebuild the initramfs of {release}"))
        output = None if outcome.check_mode else run(command, timeout=None)
        if output and not output.ok:
            # Undone, so that the next run sees the work as still to do.
            apply_change(FileChange(change.path, change.after, change.before))
            fix = f"fix the host until this works: {' '.join(command)}"
            raise Refusal(Finding("step-failed", WHOLE_HOST, output.error_text(), "a rebuilt initramfs", fix))


def _kernels_to_boot(system: System) -> List[str]:
    """The next one, and the running one, which is the way back, unless an upgrade has removed its initramfs."""
    kernels = live_facts(system)
    running = system.kernel if kernels.needs_initramfs or kernels.next is None else None
    return sorted({release for release in (running, kernels.next and kernels.next.release) if release})
