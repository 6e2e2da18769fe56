"""Carries out what the comparison found, and reads it back."""

import contextlib
import os
import time
from typing import Callable, Collection, Iterable, List, NamedTuple, Optional, Sequence

from ..base.commands import run
from ..base.files import STATE_DIRECTORY, FileChange, read_text
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.outcome import Outcome
from ..devices.ports import Port
from ..maintenance.connection import carrying_interfaces, diverted_client
from .backends.base import Commands
from .backends.choice import BACKENDS
from .compare import Work
from .facts import CONFLICT, CUTS_CONNECTION, NetworkFacts
from .findings import misconfiguration, port_name
from .interface import CONNECTED, DATAGRAM, ETHERNET_MTU, LARGEST_MTU, Interface
from .links import Link
from .routing import ARP_SETTINGS, CONF, route_arguments, routes_of, rules_of, subnet_of, version_of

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
    _set_arp(work)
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
    for link in work.changed_links():
        seen = risk_to_connection(link, carrying, host.facts)
        if seen:
            fix = "reach the host by another network for this change, or run Linkup from its console"
            subject, code = port_name(host.ports, link.guid), host.facts.code(CUTS_CONNECTION)
            raise Refusal(Finding(code, subject, seen, "a connection that survives the change", fix))
    refuse_diversion(work, host.ports)


def refuse_diversion(work: Work, ports: Sequence[Port]) -> None:
    """A new subnet or route that covers the controller cuts the connection, whichever interface carries that now."""
    facts = work.backend.facts
    for new in work.started:
        link = facts.link_of(new)
        subnets = set(map(subnet_of, new.addresses)).difference(map(subnet_of, (link and link.addresses) or ()))
        for network in (*sorted(subnets), *new.routes):
            # A subnet's route may have the lowest metric. Linkup's own routes have a very high one.
            client = diverted_client(network, wins_a_tie=network in subnets)
            if client:
                seen = f"{network} on {new.name} would take this SSH connection's replies to {client}"
                fix = f"leave {client} out of that network, or give the host a narrower route to it"
                subject, code = port_name(ports, new.guid), facts.code(CUTS_CONNECTION)
                raise Refusal(Finding(code, subject, seen, "a connection that survives the change", fix))


def risk_to_connection(link: Link, carrying: Optional[Collection[str]], facts: NetworkFacts) -> Optional[str]:
    """Why a change to this link could cut the SSH connection. `carrying` is from `carrying_interfaces`."""
    if carrying is None and (link.addresses or any(child.parent == link.name for child in facts.links)):
        return f"ip route did not say whether this SSH connection runs over {link.name}"
    if carrying and link.name in carrying:
        return f"this SSH connection runs over {link.name}, which would be reconfigured"
    return None


def _withdraw(work: Work, facts: NetworkFacts) -> None:
    """Undoes old settings while the files still record them, so that an interrupted run loses track of nothing.

    Much of this may be undone already, so failures are left to the read-back.
    """
    commands: Commands = []
    for old in sorted(work.retired, key=lambda each: each.identity, reverse=True):
        link, new = facts.holder_of(old), work.successor(old)
        # A rule outlives its interface.
        commands += drop_rules(old, new)
        if link:
            commands += withdrawal(old._replace(name=link.name), new, facts)
    for new in work.started:
        link = facts.link_of(new)
        if link and new.name in work.adopted:
            commands += _drop_addresses(link.name, link.addresses or [], new)
    _attempt(commands)


def withdrawal(old: Interface, new: Optional[Interface], facts: NetworkFacts) -> Commands:
    """The commands that take from a link whatever `old` gave it and its successor `new` does not."""
    # A bare parent is left up, since someone else may have come to rely on it.
    commands = BACKENDS[old.backend](facts).down(old) if old.addresses or new else []
    if old.is_child and new is None:
        return commands
    for route in routes_of(old):
        if new is None or route not in routes_of(new):
            commands.append(["ip", "route", "delete", *route_arguments(route, old, old.name)])
    commands += _drop_addresses(old.name, old.addresses, new)
    if old.mode == CONNECTED and new is None:
        commands.append(["ip", "link", "set", "dev", old.name, "type", "ipoib", "mode", DATAGRAM])
    if old.mtu and not (new and new.mtu):
        # On InfiniBand the kernel refuses what the port cannot carry, and lowers the rest to the network's MTU.
        mtus = (ETHERNET_MTU,) if old.is_ethernet else (2044, LARGEST_MTU[DATAGRAM])
        commands += [["ip", "link", "set", "dev", old.name, "mtu", str(mtu)] for mtu in mtus]
    return commands


def drop_rules(old: Interface, new: Optional[Interface]) -> Commands:
    gone = (rule for rule in rules_of(old) if new is None or rule not in rules_of(new))
    return [["ip", f"-{version_of(rule.source)}", "rule", "delete", *rule.words()] for rule in gone]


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


def _set_arp(work: Work) -> None:
    """udev applies the files only to interfaces that appear later. One that loses its table gets the defaults back."""
    losing = {old.name for old in work.retired if old.table}
    keeping = {new.name for new in work.wanted if new.table}
    for name in sorted(losing | keeping):
        for key, value in ARP_SETTINGS.items():
            # An interface that is missing is left to the read-back.
            with contextlib.suppress(FileNotFoundError), open(f"{CONF}/{name}/{key}", "r+") as file:
                file.write(str(value) if name in keeping else read_text(f"{CONF}/default/{key}") or "0")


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
