"""Plans a rollout. Only the next batch gets steps; the plan is made again after each.

The rule: until a canary has proven a change, no second host gets it.
"""

from collections.abc import Collection, Sequence

from ...module_utils.base.finding import ERROR, WHOLE_HOST, Finding, InvalidValue
from ...module_utils.base.operations import Change
from ...module_utils.maintenance.cards import CARD_FACTS
from ...module_utils.maintenance.drain import DRAIN
from ...module_utils.maintenance.marks import Mark, unreadable
from ..core.cluster import Cluster, Goal, Host, Status
from ..core.pending import CanaryKey, CanaryResult, Health, RolloutHooks
from ..core.plan import Plan, Step
from ..core.text import name_some
from . import holds, recovery
from .attempt import END, attempts_in, with_way_back
from .batches import Schedule, Scheduler, apart_groups, is_master, may_go_first
from .canaries import Canary, CanaryStates, State, results_by_change
from .marks import Update, marking_steps, marks_in, own_marks, unexplained_losses
from .notes import read_note
from .outline import outline
from .proof import owed_ports, proof_of
from .variables import RolloutSettings
from .work import HostWork, collect_work

# By goal. The role has the name of its stage.
STAGES: dict[Goal, str] = {"provision": "firmware", "reboot": "reboot"}
# A reboot can do what a reset with one of these errors could not.
_FIXED_BY_REBOOT = {"reset-cuts-connection", "reset-card-shared", "reset-failed", "activation-not-applied"}


def was_attempted(host: Host, stage: str) -> bool:
    return any(attempt.changing for attempt in attempts_in(each for each in host.results if each.stage == stage))


def plan_rollout(cluster: Cluster, plan: Plan, hooks: Sequence[RolloutHooks]) -> None:
    _Rollout(cluster, plan, hooks).order({code for each in hooks for code in each.harmless})


class _Rollout:
    def __init__(self, cluster: Cluster, plan: Plan, hooks: Sequence[RolloutHooks]) -> None:
        self.cluster, self.plan, self.stage = cluster, plan, STAGES[cluster.goal]
        [self.activator] = [each.activator for each in hooks if each.activator]
        [self.probe_of] = [each.proof for each in hooks if each.proof]
        pending = collect_work(cluster, plan, hooks, self.activator)
        self.busy = {work.host.name: work for work in pending if not was_attempted(work.host, self.stage)}
        self.free = dict(self.busy)
        self.forgotten = {
            name for settings in cluster.inventory.hosts.values() for name in RolloutSettings.of(settings).forget_canary
        }
        self.states = CanaryStates(cluster, self.busy, self.forgotten)
        # The reboot playbook leaves the canaries of other changes to provision.
        readers = [each.results for each in hooks if cluster.goal == "provision" or each.loaded_by_reboot]
        self.results = results_by_change(cluster, lambda host: (each for read in readers for each in read(host)))
        self.canaries: dict[CanaryKey, list[Canary]] = {}
        self.updates: dict[CanaryKey, Update] = {}
        self.proven: set[CanaryKey] = set()
        self.suspect: set[CanaryKey] = set()
        self.by_reboot: dict[CanaryKey, str] = {}
        self.sm_alive = any(
            port.is_infiniband and port.is_active for host in cluster.hosts.values() for port in host.survey.ports
        )

    def order(self, harmless: Collection[str]) -> None:
        for host in self.cluster.hosts.values():
            refused = (each for each in host.results if each.stage == self.stage and each.status == Status.REFUSED)
            for finding in (finding for result in refused for finding in result.findings):
                self.plan.refuse(host.name, finding)
        self._check_canaries()
        self._hold_for_unreadable_marks()
        self._hold_for_losses()
        self._hold_for_groups()
        if failed := self._failed_host(harmless):
            for work in list(self.free.values()):
                passed = (each.name for change in work.changes for each in self._in(change, State.PROVEN))
                self._hold(work, holds.by_stop(work, failed, next(passed, None)))
        schedule = self._schedule()
        self._choose_canaries_by_reboot(schedule)
        looks = {} if failed else self._looks()
        batches = [{name: self._attempt(self.free[name], schedule) for name in batch} for batch in schedule.batches]
        if schedule.batches and not self.states.attempts:
            self.plan.outlines[f"Order of the {self.stage} rollout"] = outline(schedule, list(looks))
        self._hand_out([batch for batch in (looks, *batches) if batch])
        if not self.cluster.check_mode:
            self._keep_marks(schedule, [] if looks else next(iter(schedule.batches), []))
        self._explain_withheld_reboots()

    def _check_canaries(self) -> None:
        marks = marks_in(self.cluster.hosts.values())
        at_stake = {change for work in self.busy.values() for change in (*work.changes, *work.may_load)}
        at_stake |= {
            change
            for attempts in self.states.attempts.values()
            for attempt in attempts
            for change in attempt.proof.tests
        }
        for change in sorted(at_stake | self.results.keys()):
            try:
                note = read_note(self.cluster.inventory.directory, change)
            except InvalidValue as error:
                fix = f"use the release that wrote it, or delete it if no host has failed on {change}"
                for work in self._waiting_for(change):
                    self._hold(work, holds.held(work, str(error), fix, ERROR))
                continue
            marked = {**({note.canary: note} if note else {}), **marks.get(change.stored, {})}
            if marked or change in at_stake:
                self.canaries[change] = self.states.canaries(change, marked, self.results.get(change, {}))
                self._act_on(change, note)

    def _act_on(self, change: CanaryKey, note: Mark | None) -> None:
        canaries = self.canaries[change]
        self.updates[change] = Update(
            note,
            open=[each.mark for each in canaries if each.mark and each.state < State.PROVEN],
            closed={each.name for each in canaries if each.state >= State.PROVEN},
        )
        for canary in canaries:
            if canary.error and canary.mark:
                self.plan.refuse(canary.name, with_way_back(canary.error, [canary.mark.way_back]))
        if canaries and canaries[0].state <= State.UNPROVEN:
            # A change that only a reboot would load holds nothing back on a mere doubt.
            for work in self._waiting_for(change):
                if change in work.changes or canaries[0].mark:
                    self._hold(work, holds.by_canary(work, change, canaries[0]))
                    if (name := canaries[0].name) not in self.cluster.hosts and name not in self.cluster.lost:
                        self.plan.refuse(work.host.name, holds.absent_canary(name))

    def _hold_for_unreadable_marks(self) -> None:
        names = [name for name, host in self.cluster.hosts.items() if CARD_FACTS.of(host.survey).marks is None]
        for name in names if self.busy else ():
            self.plan.refuse(name, unreadable())
        for work in [work for work in self.free.values() if names and work.waits and work.changes]:
            why = f"the canary marks on {name_some(names)} cannot be read"
            self._hold(work, holds.held(work, why, unreadable().fix))

    def _hold_for_losses(self) -> None:
        """A run under --limit marks only its own hosts, so a canary that died there leaves no trace but its silence."""
        lost = unexplained_losses(self.cluster, self.forgotten) if self.free else []
        for change in self.canaries if lost else ():
            results = self.results.get(change, {})
            runs = any(results[name].health == Health.RUNNING for name in results.keys() - self.forgotten)
            if self._is_untried(change) and not runs:
                self.suspect.add(change)
                for work in (work for work in self._waiting_for(change) if change in work.changes):
                    self._hold(work, holds.by_losses(work, change, lost))

    def _hold_for_groups(self) -> None:
        groups = apart_groups(self.cluster.inventory)
        failed = {each.name for change in self.canaries for each in self._in(change, State.FAILED)}
        failed |= {name for name, host in self.cluster.hosts.items() if host.failed or recovery.lost_links(host)}
        down = {group: name for name in sorted({*self.cluster.lost, *failed}) for group in groups.get(name, ())}
        for name, work in list(self.free.items()):
            blocked = sorted(groups.get(name, set()) & down.keys())
            if blocked and work.interrupts and name not in failed:
                self._hold(work, holds.by_group(work, blocked[0], down[blocked[0]]))

    def _failed_host(self, harmless: Collection[str]) -> str | None:
        for name, attempts in self.states.attempts.items():
            host = self.cluster.hosts.get(name)
            if attempts[-1].awaits_conclusion and (host is None or host.failed):
                return name
            results = host.results if host else self.cluster.before_loss[name]
            failures = (result for result in results if result.failed and result.stage in (self.stage, END))
            findings = (finding for result in failures for finding in result.findings)
            tested = (change for attempt in attempts if attempt.changing for change in attempt.proof.tests)
            if any(attempt.changing for attempt in attempts) and (
                any(each.severity == ERROR and each.code not in harmless for each in findings)
                or any(each.name == name for change in tested for each in self._in(change, State.FAILED))
            ):
                return name
        return None

    def _schedule(self) -> Schedule:
        worst = {change: canaries[0] for change, canaries in self.canaries.items() if canaries}
        self.proven = {change for change, canary in worst.items() if canary.state in (State.TO_PROVE, State.PROVEN)}
        retrying = {change: canary.name for change, canary in worst.items() if canary.state == State.TO_RETRY}
        schedule = Scheduler(self.cluster, self.proven, retrying, self.forgotten).schedule(list(self.free.values()))
        scheduled = {name for batch in schedule.batches for name in batch}
        for name, change in schedule.waiting.items():
            work, canary = self.free[name], schedule.canaries.get(change)
            why = "it will only be staged there" if canary in scheduled else "that host is held back itself"
            waits = Canary(canary or "", State.UNPROVEN, why)
            self._hold(work, holds.by_canary(work, change, waits) if canary else holds.without_canary(work, change))
        return schedule

    def _choose_canaries_by_reboot(self, schedule: Schedule) -> None:
        """One host of the next batch goes ahead as the canary of what a reboot would load, should it come to one.

        Apart from other canaries, one host in a run is enough: where its reset has worked, the others' will.
        """
        batch, canaries = next(iter(schedule.batches), []), set(schedule.canaries.values())
        tried = {
            change
            for attempts in self.states.attempts.values()
            for attempt in attempts
            for change in attempt.proof.first_try
        }
        for work in (self.free[name] for name in sorted(batch, key=lambda name: name not in canaries)):
            name = work.host.name
            for change in work.may_load if work.waits and may_go_first(work.host, self.forgotten) else ():
                is_open = self._is_untried(change) and schedule.canaries.get(change) not in batch
                if is_open and change not in self.suspect and (name in canaries or change not in tried):
                    self.by_reboot.setdefault(change, name)
        first = [name for name in batch if name in canaries or name in self.by_reboot.values()]
        if self.by_reboot and first != batch:
            schedule.batches[:1] = filter(None, (first, [name for name in batch if name not in first]))

    def _looks(self) -> dict[str, list[Step]]:
        """Before anything changes: the proof of hosts that already have a change, and what earlier runs left undone."""
        awaited = {change for work in self.free.values() if work.waits for change in work.changes}
        tests: dict[str, dict[CanaryKey, CanaryResult]] = {}
        proves: dict[str, set[CanaryKey]] = {}
        for change in self.canaries:
            results = self.results.get(change, {})
            for name, result in results.items() if change in awaited else ():
                if result.health == Health.RUNNING and name not in self.states.attempts and name not in self.forgotten:
                    tests.setdefault(name, {})[change] = result
            for canary in self._in(change, State.TO_PROVE):
                has_begun = any(change in attempt.proof.proves for attempt in self.states.attempts.get(canary.name, ()))
                if (canary.mark or change in awaited) and not has_begun:
                    tests.setdefault(canary.name, {})[change] = results[canary.name]
                    proves.setdefault(canary.name, set()).add(change)
        looks = {
            host.name: self._look(host, tests.get(host.name, {}), proves.get(host.name, set()))
            for host in self.cluster.working()
        }
        return {name: steps for name, steps in looks.items() if steps}

    def _look(self, host: Host, tests: dict[CanaryKey, CanaryResult], proves: set[CanaryKey]) -> list[Step]:
        # A host with work is verified and resumed in its own batch, and one that lost a link stays drained.
        recovers = (
            host.name not in self.busy and host.name not in self.states.attempts and not recovery.lost_links(host)
        )
        back = self.activator.cards_back(host) if recovers else []
        resumes = recovers and recovery.needs_resume(host)
        if not (tests or back or resumes):
            return []
        cards = sorted({*back, *(card for result in tests.values() for card in result.cards)})
        marks = [each.mark for change in proves for each in self._in(change, State.TO_PROVE) if each.name == host.name]
        marks += own_marks(host) if resumes else []
        is_whole_host = resumes or any(not result.cards for result in tests.values())
        resume = recovery.resume_steps(host, self.activator) if resumes else []
        proof = proof_of(
            host,
            self.probe_of(host),
            cards=cards,
            owed=[
                *owed_ports(host, () if is_whole_host else cards),
                *(port for mark in marks if mark for port in mark.ports),
            ],
            sm_alive=self.sm_alive,
            tests={change: result.way_back for change, result in tests.items()},
            proves=proves,
            crosses=bool(marks),
            resume=resume,
        )
        return [*([self.activator.verify(back)] if back else ()), proof, *resume]

    def _attempt(self, work: HostWork, schedule: Schedule) -> list[Step]:
        host, settings = work.host, RolloutSettings.of(work.host.settings)
        canary_of = self._canary_of(work, schedule)
        proves = canary_of - work.staged_only
        marks = [each.mark for change in proves for each in self._in(change, State.TO_RETRY) if each.name == host.name]
        owed = work.owed_ports(() if proves or work.whole_host else work.cards) if work.interrupts or proves else []
        if work.interrupts and is_master(host):
            proviso = ", and only if a standby answers" if settings.activation_last_manager == "refuse" else ""
            self.plan.note(host.name, f"hosts the master SM: goes alone{proviso}")
        withheld = work.may_load.keys() - self.proven - canary_of if work.waits else set()
        resume = recovery.resume_steps(host, self.activator)
        proof = proof_of(
            host,
            self.probe_of(host),
            changes=_extra_lines(work),
            cards=work.cards,
            owed=[*owed, *(port for mark in marks if mark for port in mark.ports)],
            sm_alive=self.sm_alive,
            tests={**{change: work.may_load[change] for change in canary_of & work.may_load.keys()}, **work.changes},
            proves=proves,
            first_try={change for change in canary_of if self._is_untried(change)},
            by_reboot=set(work.may_load),
            withheld=withheld,
            crosses=bool(proves),
            resume=resume,
        )
        return [*(work.without_reboot if withheld else work.steps), proof, *resume]

    def _hand_out(self, batches: list[dict[str, list[Step]]]) -> None:
        if self.cluster.check_mode and batches:
            # Nothing changes, so nothing has to wait.
            batches = [{name: steps for batch in batches for name, steps in batch.items()}]
        self.plan.batches[self.stage] = [list(batch) for batch in batches]
        is_proving = any(
            attempt.awaits_conclusion for attempts in self.states.attempts.values() for attempt in attempts[-1:]
        )
        for number, batch in enumerate(batches):
            # No task takes the later stage. It gives each host the same lines in the plan, whichever its batch.
            stage = f"{self.stage}-later" if number or is_proving else self.stage
            for name, steps in batch.items():
                for step in steps:
                    self.plan.add(
                        stage, name, step if stage == self.stage else Step(step.operation, step.args, step.changes)
                    )

    def _keep_marks(self, schedule: Schedule, next_batch: Sequence[str]) -> None:
        for work in (self.free[name] for name in next_batch if self.plan.has_work(self.stage, name)):
            ways_back = {**work.may_load, **work.changes}
            for change in self._canary_of(work, schedule):
                if self._is_untried(change):
                    mark = Mark(change.stored, work.host.name, ways_back[change], work.owed_ports())
                    self.updates[change].open.append(mark)
        for name, step in marking_steps(self.cluster, self.updates, self.busy):
            self.plan.add(f"{self.stage}-marks", name, step)
        if self.plan.batches[self.stage] or f"{self.stage}-marks" in self.plan.steps:
            self.plan.batches[f"{self.stage}-helpers"] = [list(self.cluster.hosts)]

    def _explain_withheld_reboots(self) -> None:
        """Says why a reset that did not work was not followed by the reboot that the inventory allows."""
        for name in self.states.attempts.keys() & self.cluster.hosts.keys():
            withheld = [change for attempt in self.states.attempts[name] for change in attempt.proof.withheld]
            codes = {finding.code for result in self.cluster.hosts[name].results for finding in result.findings}
            if withheld and codes & _FIXED_BY_REBOOT:
                self.plan.refuse(name, holds.reboot_withheld(min(withheld)))

    def _hold(self, work: HostWork, finding: Finding) -> None:
        self.plan.refuse(work.host.name, finding)
        del self.free[work.host.name]

    def _waiting_for(self, change: CanaryKey) -> list[HostWork]:
        return [
            work for work in self.free.values() if work.waits and (change in work.changes or change in work.may_load)
        ]

    def _in(self, change: CanaryKey, state: State) -> list[Canary]:
        return [canary for canary in self.canaries.get(change, ()) if canary.state == state]

    def _is_untried(self, change: CanaryKey) -> bool:
        return all(canary.state == State.RELEASED for canary in self.canaries[change])

    def _canary_of(self, work: HostWork, schedule: Schedule) -> set[CanaryKey]:
        chosen = (*schedule.canaries.items(), *self.by_reboot.items())
        return {change for change, name in chosen if name == work.host.name}


def _extra_lines(work: HostWork) -> list[Change]:
    """What the plan says beside the steps' own changes."""
    settings = RolloutSettings.of(work.host.settings)
    lines = [
        Change("stage", change.stored, f"{change} stays pending: rdma_activation is {settings.activation}")
        for change in sorted(work.staged_only)
    ]
    if work.interrupts and settings.activation_drain:
        resumed = ", and resume it once it is proven" if settings.activation_resume else ""
        lines.append(Change(DRAIN, WHOLE_HOST, f"drain the host for this{resumed}"))
    return lines
