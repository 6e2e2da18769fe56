"""Judges a trial by the cards that Linkup has already changed, in this run or an earlier one."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...module_utils.activation.compare import dropped, pending_on, tried
from ...module_utils.activation.links import lost_link
from ...module_utils.firmware.compare import damage, psid_of
from ...module_utils.firmware.evidence import CardState
from ...module_utils.survey.cards import Card
from ..rack import Host, Rack
from .trials import Trial
from .work import flashable, has_its_links


@dataclass
class Witnesses:
    """By host: why it speaks against the trial, why it says nothing yet, and which of its cards speak for it."""

    against: dict[str, str] = field(default_factory=dict)
    silent: dict[str, str] = field(default_factory=dict)
    showing: dict[str, list[str]] = field(default_factory=dict)


def hear_witnesses(rack: Rack) -> dict[Trial, Witnesses]:
    heard: dict[Trial, Witnesses] = {}
    for host in rack.hosts.values():
        for card, state in flashable(host.survey):
            for trial in _trials_on(card, state):
                _hear(heard.setdefault(trial, Witnesses()), trial, host, card, state)
    return heard


def _trials_on(card: Card, state: CardState) -> Iterator[Trial]:
    flash, burn = state.flash, state.journal.burn
    if state.journaled and flash and flash.psid and flash.version:
        yield Trial.of_firmware(flash.psid, flash.version)
    elif burn:
        yield Trial.of_firmware(burn.psid, burn.version)
    if state.journal.switched_mode:
        yield Trial(psid_of(card, state) or card.pci)


def _hear(witnesses: Witnesses, trial: Trial, host: Host, card: Card, state: CardState) -> None:
    ports = host.survey.ports
    pending = pending_on(card, state, ports)
    waiting = pending.firmware if trial.version else pending.modes
    harm = damage(card, state) or (None if waiting else lost_link(ports, card.pci, state.journal.links))
    if harm:
        witnesses.against[host.name] = harm.seen
    elif waiting and (spent := tried(pending, state, host.survey.system.boot_id)):
        witnesses.silent[host.name] = f"a {spent[-1]} did not load it"
    elif waiting:
        witnesses.silent[host.name] = "it is staged there and not running yet"
    elif not trial.version and (failure := dropped(card, state, ports)):
        witnesses.silent[host.name] = failure.seen
    elif trial.version and state.flash is None:
        witnesses.silent[host.name] = "its flash cannot be read"
    elif not has_its_links(host, card.pci):
        witnesses.silent[host.name] = "a port there has no link"
    elif any(result.failed for result in host.results_of("probe")):
        witnesses.against[host.name] = "it failed the probe"
    elif host.failed and not host.results_of("probe"):
        witnesses.silent[host.name] = "a step failed there, so it cannot be probed"
    else:
        witnesses.showing.setdefault(host.name, []).append(card.pci)
