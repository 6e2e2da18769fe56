"""Plans the rollout of firmware and port modes. Only the next batch gets steps; the plan is made again after each."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...module_utils.activation.compare import pending_on
from ...module_utils.activation.links import lost_link
from ...module_utils.activation.managers import holds_master
from ...module_utils.finding import ERROR, WARNING, WHOLE_HOST, Finding, InvalidValue
from ...module_utils.firmware.compare import is_same
from ...module_utils.firmware.images import catalogue
from ...module_utils.firmware.options import MANUAL
from ..plan import Plan, Step
from ..rack import Host, Rack
from ..text import name_some
from . import steps
from .batches import Candidate, schedule
from .checks import images_of
from .trials import Entry, Ledger, Trial
from .witnesses import Witnesses, hear_witnesses
from .work import Work, flashable, has_its_links, work_of

STAGE = "firmware"

# The card is as it was after this, so the rollout goes on.
_HARMLESS = "port-mode-unsupported"
_SKIP = "or go on without that proof with rdma_activation_canary: skip"


def plan_rollout(rack: Rack, plan: Plan) -> None:
    if rack.goal != "provision":
        return
    works = []
    for host in rack.working():
        if plan.has_work("drivers", host.name) and _cannot_tell_yet(host):
            for line in _outlook(host):
                plan.note(host.name, line)
            continue
        work = work_of(host)
        refused = (finding for result in host.results for finding in result.values.get(steps.REFUSED, ()))
        for finding in (*work.findings, *refused):
            plan.refuse(host.name, finding)
        if not _had_turn(host, changing=True):
            works.append(work)
    _Rollout(rack, plan).order(works)


class _Rollout:
    def __init__(self, rack: Rack, plan: Plan) -> None:
        self.rack, self.plan = rack, plan
        self.ledger = Ledger(rack.inventory.folder)
        self.noted: dict[Trial, Entry] = {}
        self.manager_alive = any(
            port.is_infiniband and port.is_active for host in rack.hosts.values() for port in host.survey.ports
        )

    def order(self, works: list[Work]) -> None:
        busy = {work.host.name: work for work in works if work}
        if failed := _failed_host(self.rack):
            for work in busy.values():
                self._hold(work, f"the rollout stopped at {failed}", f"mend {failed}, and run again", ERROR)
            return
        heard = hear_witnesses(self.rack) if busy else {}
        trials = _trials_of(busy.values())
        for trial in sorted(trials):
            self._read_note(trial, busy)
            self._hold_unless_open(trial, heard.get(trial, Witnesses()), busy)
        proven = {trial for trial in trials if trial in heard and heard[trial].showing} | self._refused_modes()

        ranked = sorted(busy.values(), key=self._rank)
        order = schedule(self.rack, [Candidate(work.host, work.trials, work.unproven) for work in ranked], proven)
        for name, trial in order.waiting.items():
            self._await_canary(busy[name], trial, order.canaries[trial], "it will only be staged there")
        turns = [self._second_looks(works, busy, heard)]
        for batch in order.batches:
            turns.append({name: self._turn(busy[name], order.canaries) for name in batch})
        self._hand_out([turn for turn in turns if turn])

    def _rank(self, work: Work) -> tuple[bool, ...]:
        canaries = {self.noted[trial].canary for trial in work.trials if trial in self.noted}
        return work.host.name not in canaries, *_canary_rank(work)

    def _read_note(self, trial: Trial, busy: dict[str, Work]) -> None:
        try:
            if entry := self.ledger.read(trial):
                self.noted[trial] = entry
        except InvalidValue as error:
            fix = f"use the release that wrote it, or delete it if no host has failed on {trial}"
            for name in _waiting_for(trial, busy):
                self._hold(busy.pop(name), str(error), fix, ERROR)

    def _hold_unless_open(self, trial: Trial, witnesses: Witnesses, busy: dict[str, Work]) -> None:
        """A trial is open if it is proven, has not begun, or its canary has more to do."""
        silent = witnesses.silent or self._noted_canary(trial)
        resumes = any(name in busy and trial in busy[name].trials for name in silent)
        for name in _waiting_for(trial, busy):
            if witnesses.against:
                host, why = next(iter(witnesses.against.items()))
                fix = f"mend {host} or remove the image, and run again"
                self._hold(busy.pop(name), f"{trial} failed on {host}: {why}", fix, ERROR)
            elif silent and not witnesses.showing and not resumes:
                self._await_canary(busy.pop(name), trial, *next(iter(silent.items())))

    def _noted_canary(self, trial: Trial) -> dict[str, str]:
        """A canary stays one until it is proven, also when it has been put back on its old firmware."""
        entry = self.noted.get(trial)
        if entry is None or entry.canary not in self.rack.inventory.hosts:
            return {}
        why = "its flash does not hold it" if entry.canary in self.rack.hosts else "that host is not in this run"
        return {entry.canary: why}

    def _await_canary(self, work: Work, trial: Trial, canary: str, why: str) -> None:
        fix = f"get {canary} running it with its links up, and run again; {_SKIP}"
        self._hold(work, f"{trial} is not yet proven on its canary {canary}: {why}", fix, WARNING)

    def _hold(self, work: Work, why: str, fix: str, severity: str) -> None:
        undone = "; ".join(_changes(steps.changing_steps(work, self.ledger, set())))
        self.plan.refuse(
            work.host.name, Finding("rollout-held", WHOLE_HOST, f"held back, since {why}", undone, fix, severity)
        )

    def _refused_modes(self) -> set[Trial]:
        """A card that lacks a protocol harms nothing by saying so, and each of its kind should say so itself."""
        return {
            Trial(card.psid or card.pci)
            for host in self.rack.hosts.values()
            for result in host.results_of("port_mode")
            for card in host.survey.cards
            if any((finding.code, finding.subject) == (_HARMLESS, card.pci) for finding in result.findings)
        }

    def _second_looks(
        self, works: list[Work], busy: dict[str, Work], heard: dict[Trial, Witnesses]
    ) -> dict[str, list[Step]]:
        """Before anything changes: the probe of hosts that earlier runs changed, and what those left undone."""
        to_probe: dict[str, set[str]] = {}
        for trial in _trials_of(busy.values()):
            for name, showing in heard.get(trial, Witnesses()).showing.items():
                to_probe.setdefault(name, set()).update(showing)
        looks = {
            work.host.name: self._second_look(work, to_probe.get(work.host.name, set()))
            for work in works
            if not _had_turn(work.host)
        }
        return {name: look for name, look in looks.items() if look}

    def _second_look(self, work: Work, to_probe: set[str]) -> list[Step]:
        host = work.host
        journaled = {card.pci: state.journal for card, state in flashable(host.survey) if state.journaled}
        # A host with work is settled and resumed in its own turn, and one that lost a link stays drained.
        if work or any(lost_link(host.survey.ports, pci, record.links) for pci, record in journaled.items()):
            return [self._proof(host, to_probe)] if to_probe else []
        back = [pci for pci in journaled if _is_back(host, pci)]
        settling = [steps.settling_step(back)] if back else []
        if host.survey.firmware.drained and host.settings.activation_resume:
            return [*settling, self._proof(host, {*to_probe, *journaled}), *steps.resuming_steps(host)]
        return [*settling, self._proof(host, {*to_probe, *back})] if to_probe or back else []

    def _proof(self, host: Host, cards: Iterable[str]) -> steps.Proof:
        # A canary whose new firmware has cost it its RoCE addresses must not pass for one that never had any.
        noted = [port for entry in self.noted.values() if entry.canary == host.name for port in entry.addressed]
        return steps.proof_of(host, sorted(cards), manager_alive=self.manager_alive, once_addressed=noted)

    def _turn(self, work: Work, canaries: dict[Trial, str]) -> list[Step]:
        host = work.host
        canary_of = {trial for trial in work.trials if canaries.get(trial) == host.name}
        for trial in sorted(canary_of):
            self.plan.note(host.name, f"goes first, as the canary for {trial}")
        for trial in sorted(work.unproven):
            self.plan.note(host.name, f"{trial} stays pending: rdma_activation is {host.settings.activation}")
        if any(holds_master(port) and port.card in work.restarted_cards for port in host.survey.ports):
            proviso = ", and only if a standby answers" if host.settings.activation_last_manager == "refuse" else ""
            self.plan.note(host.name, f"hosts the master subnet manager: goes last{proviso}")
        proof = self._proof(host, work.restarted_cards)
        proof = replace(proof, ledger=self.ledger, trials=sorted(work.trials - work.unproven))
        return [*steps.changing_steps(work, self.ledger, canary_of), proof, *steps.resuming_steps(host)]

    def _hand_out(self, turns: list[dict[str, list[Step]]]) -> None:
        if self.rack.check_mode:
            # Nothing changes, so nothing has to wait.
            turns = [{name: host_steps for turn in turns for name, host_steps in turn.items()}]
        self.plan.batches[STAGE] = [list(turn) for turn in turns]
        for number, turn in enumerate(turns):
            for name, host_steps in turn.items():
                if number == 0:
                    for step in host_steps:
                        self.plan.add(STAGE, name, step)
                else:
                    for change in _changes(host_steps):
                        self.plan.note(name, change)


def _trials_of(works: Iterable[Work]) -> set[Trial]:
    return {trial for work in works for trial in work.trials}


def _waiting_for(trial: Trial, busy: dict[str, Work]) -> list[str]:
    return [
        name
        for name, work in busy.items()
        if trial in work.trials and work.host.settings.activation_canary == "require"
    ]


def _changes(host_steps: Iterable[Step]) -> list[str]:
    return [change for step in host_steps for change in step.changes]


def _cannot_tell_yet(host: Host) -> bool:
    settings = host.settings
    unread = any(
        not card.devices or (settings.firmware_images and state.flash is None and state.flash_trouble is None)
        for card, state in flashable(host.survey)
    )
    no_config = any(state.link_types is None and state.config_trouble is None for _, state in flashable(host.survey))
    wants_modes = any(entry.mode for entry in settings.ports)
    return (bool(settings.firmware_images) and unread) or (wants_modes and (unread or no_config))


def _outlook(host: Host) -> Iterator[str]:
    """All that can be said before there is a driver or a tool to ask."""
    settings = host.settings
    newest = {image.psid: image.version for image in catalogue(images_of(settings))} | settings.firmware_versions
    if newest:
        wanted = name_some([f"{version} on {psid}" for psid, version in newest.items()])
        yield f"once the cards can be asked, burn firmware where it is not {wanted}"
    if modes := sorted({entry.mode for entry in settings.ports if entry.mode}):
        yield f"once the cards can be asked, set the ports that are not in mode {' or '.join(modes)}"
    if settings.activation != MANUAL:
        yield f"load what that stages, going as far as a {settings.activation}"


def _had_turn(host: Host, changing: bool = False) -> bool:
    turns = [result for result in host.results_of("rollout") if result.stage == STAGE]
    return any(result.values.get("changing") or not changing for result in turns)


def _is_back(host: Host, pci: str) -> bool:
    """Restarted by a run that did not live to see the card again."""
    card, state = next(each for each in flashable(host.survey) if each[0].pci == pci)
    return state.journal.unsettled and not pending_on(card, state, host.survey.ports).changes


def _failed_host(rack: Rack) -> str | None:
    for name, host in rack.hosts.items():
        findings = (finding for result in host.results if result.stage == STAGE for finding in result.findings)
        if _had_turn(host, changing=True) and any(
            each.severity == ERROR and each.code != _HARMLESS for each in findings
        ):
            return name
    interrupted = (
        name for name, findings in rack.lost.items() if any(each.code == steps.INTERRUPTED for each in findings)
    )
    return next(interrupted, None)


def _canary_rank(work: Work) -> tuple[bool, bool, bool]:
    """First a host where the trial has begun, then one whose links will tell something."""
    cards = flashable(work.host.survey)
    burns = [state.journal.burn for _, state in cards if state.journal.burn]
    begun = any(is_same(burn.version, trial.version or None) for burn in burns for trial in work.trials)
    begun = begun or (bool(work.loads) and not work.burns and not work.mode_changes)
    changed = {*work.loads, *(burn.pci for burn in work.burns), *work.restarted_cards}
    linked = all(has_its_links(work.host, pci) for pci in changed)
    switches = any(not trial.version for trial in work.trials)
    # Among hosts with links, one that keeps its mode; among those without, one that the new mode may give a link.
    return not begun, not linked, switches == linked
