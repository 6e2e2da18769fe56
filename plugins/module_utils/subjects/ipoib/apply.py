"""Carries out what the comparison found, and reads it back."""

import os
import time
from typing import List, NamedTuple, Optional, Sequence

from ...base.commands import run
from ...base.files import STATE_DIRECTORY, FileChange, read_text
from ...base.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ...base.outcome import Outcome
from ...devices import ports
from ...evidence.live import collect
from ...maintenance.connection import carrying_interfaces
from . import facts as evidence
from . import troubles
from .compare import Wish, Work, compare
from .facts import Facts
from .guards import stranded_address
from .interface import Interface
from .links import TOPIC
from .managers.base import Commands
from .managers.choice import MANAGERS
from .request import DATAGRAM, LARGEST_MTU
from .resolve import has_key

COMMAND_SECONDS = 120
REPLACED = f"{STATE_DIRECTORY}/ipoib"


class _Host(NamedTuple):
    ports: List[ports.Port]
    facts: Facts


def converge(wish: Wish, timeout: int, outcome: Outcome) -> None:
    host = _look()
    work = compare(wish, *host)
    outcome.values["interfaces"] = [
        {"name": each.name, "guid": each.guid, "addresses": each.addresses} for each in work.wanted
    ]
    if not work.describe():
        return
    _guard_connection(work, host)
    # In check mode the subnet managers have not set the keys that an earlier task would.
    stranded = None if outcome.check_mode else stranded_address(work, host.ports)
    if stranded:
        raise Refusal(stranded)
    for action in work.actions():
        outcome.changed(action)
    if not outcome.check_mode:
        _withdraw(work, host.facts)
    _write(work, outcome)
    if not outcome.check_mode:
        complaints = _activate(work, host.facts)
        _read_back(work, complaints, time.monotonic() + timeout, outcome)


def _look() -> _Host:
    seen = collect((*ports.ROWS, *evidence.ROWS), [TOPIC])
    return _Host(ports.read_ports(seen), evidence.read(seen))


def _guard_connection(work: Work, host: _Host) -> None:
    carrying = carrying_interfaces()
    for link in filter(None, (*map(host.facts.holder_of, work.retired), *map(host.facts.link_of, work.started))):
        if carrying is None and (link.addresses or any(child.parent == link.name for child in host.facts.links)):
            seen = f"ip route did not say whether this SSH connection runs over {link.name}"
        elif carrying and link.name in carrying:
            seen = f"this SSH connection runs over {link.name}, which would be reconfigured"
        else:
            continue
        fix = "reach the host by another network for this change, or run Linkup from its console"
        subject = troubles.port_name(host.ports, link.guid)
        raise Refusal(Finding("ipoib-cuts-connection", subject, seen, "a connection that outlives the change", fix))


def _withdraw(work: Work, facts: Facts) -> None:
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
            commands += MANAGERS[old.manager](facts).down(old._replace(name=link.name))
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
            copy = f"{REPLACED}/{os.path.basename(change.path)}"
            outcome.change_file(FileChange(copy, read_text(copy), foreign), 0o600)
        outcome.change_file(change._replace(before=change.before or foreign), work.manager.file_mode)


def _activate(work: Work, before: Facts) -> List[str]:
    paths = [change.path for change in work.files]
    for name in {old.manager for old in work.retired} - {work.manager.name}:
        _attempt(MANAGERS[name](before).reload(paths, []))
    # A child's manager may keep it, and a new one may want its name.
    gone = [old for old in work.retired if old.is_child and not work.successor(old) and before.holder_of(old)]
    _attempt([["ip", "link", "delete", old.name] for old in gone])
    if not work.wanted:
        return []
    manager = MANAGERS[work.manager.name](_look().facts)
    for command in manager.reload(paths, work.started):
        for complaint in _attempt([command]):
            fix = "fix that and run again; the files are written, and take effect at the next boot"
            raise Refusal(Finding("step-failed", WHOLE_HOST, complaint, f"{manager.title} reads its files", fix))
    return _attempt([command for new in work.started for command in manager.up(new)])


def _attempt(commands: Commands) -> List[str]:
    """Runs them all, and says what those that failed said."""
    outputs = ((command, run(command, timeout=COMMAND_SECONDS)) for command in commands)
    return [f"{' '.join(command)}: {output.error_text()}" for command, output in outputs if not output.ok]


def _read_back(work: Work, complaints: Sequence[str], deadline: float, outcome: Outcome) -> None:
    while True:
        findings = _left_to_do(work, _look())
        if not findings or time.monotonic() > deadline:
            break
        time.sleep(0.5)
    outcome.findings += [finding._replace(seen="; ".join([finding.seen, *complaints[:2]])) for finding in findings]


def _left_to_do(work: Work, host: _Host) -> List[Finding]:
    findings = []
    for new in work.wanted:
        link, shortfall = host.facts.link_of(new), troubles.shortfall(new, host.facts, host.ports)
        port = next((port for port in host.ports if port.guid == new.guid), None)
        if shortfall:
            findings.append(shortfall)
        elif link and not link.carrier and new.addresses and port and port.is_active and has_key(port, link.pkey or 0):
            # The host's side is done. A port with no manager or no key has its own finding, and is not waited for.
            findings.append(troubles.not_joined(port.name, link, WARNING))
    for old in work.retired:
        link = host.facts.holder_of(old)
        if link is None:
            continue
        taken_on = [new for new in work.wanted if host.facts.link_of(new) == link]
        left = set(link.addresses or ()).intersection(old.addresses).difference(*(new.addresses for new in taken_on))
        if left or (old.is_child and not taken_on):
            seen = f"{link.name} still has {', '.join(sorted(left))}" if left else f"{link.name} still exists"
            subject = troubles.port_name(host.ports, link.guid)
            fix = "find what else configures it, and remove it there"
            findings.append(Finding("ipoib-conflict", subject, seen, "it is gone", fix))
    return findings
