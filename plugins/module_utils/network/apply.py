"""Carries out what the comparison found, and reads it back."""

import os
import time
from typing import Callable, Iterable, List, NamedTuple, Optional, Sequence

from ..base.commands import run
from ..base.files import STATE_DIRECTORY, FileChange, read_text
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.outcome import Outcome
from ..devices.ports import Port
from ..maintenance.connection import carrying_interfaces
from .backends.base import Commands
from .backends.choice import BACKENDS
from .compare import Work
from .facts import CONFLICT, CUTS_CONNECTION, NetworkFacts
from .findings import misconfiguration, port_name
from .interface import DATAGRAM, LARGEST_MTU, Interface

COMMAND_SECONDS = 120


class HostState(NamedTuple):
    ports: List[Port]
    facts: NetworkFacts


def replaced_directory(subject: str) -> str:
    """Holds copies of the site's own files that Linkup replaced."""
    return f"{STATE_DIRECTORY}/{subject}"


def apply(
    work: Work,
    look: Callable[[], HostState],
    timeout: int,
    outcome: Outcome,
    further_check: Callable[[Work, HostState], Iterable[Finding]] = lambda work, host: (),
) -> None:
    """Applies the work, then waits until the kernel shows it and `further_check` finds nothing."""
    for change in work.interface_changes():
        outcome.changed(change)
    if not outcome.check_mode:
        _withdraw(work, work.backend.facts)
    _write(work, outcome)
    if outcome.check_mode:
        return
    errors = _activate(work, work.backend.facts, look)
    deadline = time.monotonic() + timeout
    while True:
        host = look()
        findings = [*_left_to_do(work, host), *further_check(work, host)]
        if not findings or time.monotonic() > deadline:
            break
        time.sleep(0.5)
    outcome.findings += [finding._replace(seen="; ".join([finding.seen, *errors[:2]])) for finding in findings]


def guard_connection(work: Work, host: HostState) -> None:
    """Refuses to change an interface that carries this module's SSH connection."""
    carrying = carrying_interfaces()
    for link in filter(None, (*map(host.facts.holder_of, work.retired), *map(host.facts.link_of, work.started))):
        if carrying is None and (link.addresses or any(child.parent == link.name for child in host.facts.links)):
            seen = f"ip route did not say whether this SSH connection runs over {link.name}"
        elif carrying and link.name in carrying:
            seen = f"this SSH connection runs over {link.name}, which would be reconfigured"
        else:
            continue
        fix = "reach the host by another network for this change, or run Linkup from its console"
        subject, code = port_name(host.ports, link.guid), host.facts.code(CUTS_CONNECTION)
        raise Refusal(Finding(code, subject, seen, "a connection that survives the change", fix))


def _withdraw(work: Work, facts: NetworkFacts) -> None:
    """Undoes old settings while the files still record them, so that an interrupted run loses track of nothing.

    Much of this may be undone already, so failures are left to the read-back.
    """
    commands: Commands = []
    for old in sorted(work.retired, key=lambda each: each.identity, reverse=True):
        link, new = facts.holder_of(old), work.successor(old)
        if link is None:
            continue
        # A bare parent is left up, since someone else may have come to rely on it.
        if old.addresses or new:
            commands += BACKENDS[old.backend](facts).down(old._replace(name=link.name))
        if old.is_child and new is None:
            continue
        commands += _drop_addresses(link.name, old.addresses, new)
        if old.mode != DATAGRAM and new is None:
            commands.append(["ip", "link", "set", "dev", link.name, "type", "ipoib", "mode", DATAGRAM])
        if old.mtu and not (new and new.mtu):
            # The kernel refuses what the port cannot carry, and lowers the rest to the network's MTU.
            commands += [
                ["ip", "link", "set", "dev", link.name, "mtu", str(mtu)] for mtu in (2044, LARGEST_MTU[DATAGRAM])
            ]
    for new in work.started:
        link = facts.link_of(new)
        if link and new.name in work.adopted:
            commands += _drop_addresses(link.name, link.addresses or [], new)
    _attempt(commands)


def _drop_addresses(name: str, addresses: Sequence[str], successor: Optional[Interface]) -> Commands:
    kept = successor.addresses if successor else []
    return [["ip", "address", "delete", address, "dev", name] for address in addresses if address not in kept]


def _write(work: Work, outcome: Outcome) -> None:
    for change in work.files:
        foreign = read_text(change.path) if change.before is None else None
        if foreign is not None:
            copy = f"{replaced_directory(work.backend.facts.subject)}/{os.path.basename(change.path)}"
            outcome.change_file(FileChange(copy, read_text(copy), foreign), 0o600)
        outcome.change_file(change._replace(before=change.before or foreign), work.backend.file_mode)


def _activate(work: Work, before: NetworkFacts, look: Callable[[], HostState]) -> List[str]:
    paths = [change.path for change in work.files]
    for name in {old.backend for old in work.retired} - {work.backend.name}:
        _attempt(BACKENDS[name](before).reload(paths, []))
    # A child's network manager may keep it, and a new one may want its name.
    gone = [old for old in work.retired if old.is_child and not work.successor(old) and before.holder_of(old)]
    _attempt([["ip", "link", "delete", old.name] for old in gone])
    if not work.wanted:
        return []
    backend = BACKENDS[work.backend.name](look().facts)
    for command in backend.reload(paths, work.started):
        for error in _attempt([command]):
            fix = "fix that and run again; the files are written, and take effect at the next boot"
            raise Refusal(Finding("step-failed", WHOLE_HOST, error, f"{backend.title} reads its files", fix))
    return _attempt([command for new in work.started for command in backend.up(new)])


def _attempt(commands: Commands) -> List[str]:
    """Runs them all, and returns the error text of each that failed."""
    outputs = ((command, run(command, timeout=COMMAND_SECONDS)) for command in commands)
    return [f"{' '.join(command)}: {output.error_text()}" for command, output in outputs if not output.ok]


def _left_to_do(work: Work, host: HostState) -> List[Finding]:
    findings = list(filter(None, (misconfiguration(new, host.facts, host.ports) for new in work.wanted)))
    for old in work.retired:
        link = host.facts.holder_of(old)
        if link is None:
            continue
        taken_on = [new for new in work.wanted if host.facts.link_of(new) == link]
        left = set(link.addresses or ()).intersection(old.addresses).difference(*(new.addresses for new in taken_on))
        if left or (old.is_child and not taken_on):
            seen = f"{link.name} still has {', '.join(sorted(left))}" if left else f"{link.name} still exists"
            subject = port_name(host.ports, link.guid)
            fix = "find what else configures it, and remove it there"
            findings.append(Finding(host.facts.code(CONFLICT), subject, seen, "it is gone", fix))
    return findings
