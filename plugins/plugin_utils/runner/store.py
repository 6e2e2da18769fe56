"""Keeps a run's state between tasks, in Ansible's private temporary directory for that run.

Each task runs in a forked worker, so state must pass through either variables or files. With files, a host's task
reads only its own slice, and no text from a host ever meets Jinja.
"""

import hashlib
import os
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from ansible import constants
from ansible.errors import AnsibleError

from ...module_utils.base.finding import Finding
from ...module_utils.devices.survey import Survey
from ..core.cluster import Cluster, Goal, Host, StepResult
from ..core.inventory import Inventory
from ..core.plan import Step
from ..core.settings import Settings
from ..engine.faults import step_failed
from ..engine.planning import is_image, survey_topics
from ..engine.stages import ROLES
from . import sealed
from .surveying import Ahead, work_ahead

SKIPPED_START = "Linkup's run was not started. Begin with its survey: do not skip that with --start-at-task or --step."
_BRIEF_FIELDS = ("enabled", "ports", "lock_timeout")


@dataclass
class Record:
    """One host's part of the run, written only by that host's tasks."""

    first_survey: Survey | None = None
    survey: Survey | None = None
    results: list[StepResult] = field(default_factory=list)
    lost: list[Finding] = field(default_factory=list)
    is_image: bool = False
    roles: set[str] = field(default_factory=set)
    # The start after which the host was last surveyed.
    start_number: int = 0
    # When the survey of that start began, or the run last rebooted the host, by time.monotonic.
    surveyed_at: float = 0


@dataclass(frozen=True)
class Brief:
    """What a host's survey needs to know of the inventory and of the latest start.

    `settings` has only the few variables that the host's own tasks read, as the partitions grow with the cluster.
    """

    settings: Settings
    topics: list[str]
    is_image: bool
    role: str
    start_number: int
    ahead: Ahead
    reuses_answers: bool


@dataclass(frozen=True)
class Start:
    """`role` is the role that a user's play runs, and empty in Linkup's playbooks. Those let tasks fail, so they
    name the `expected` hosts, none of which may drop out of the report, and `first_host`, for which the user's
    `when` is true, so that the tasks which run once can run there."""

    inventory: Inventory
    goal: Goal
    check_mode: bool
    role: str = ""
    expected: frozenset[str] = frozenset()
    first_host: str = ""

    @property
    def works_ahead(self) -> bool:
        """Only in Linkup's playbooks: between the roles of a user's play, any task may change a host."""
        return bool(self.first_host) and not self.check_mode and self.goal in ("provision", "validate")

    @property
    def reuses_answers(self) -> bool:
        """Whether a survey may skip the slow firmware tools. A run that is only to look always asks them."""
        only_looks = any(stage.fails_on == "any-error" for stage in ROLES.get(self.role, ()))
        return self.goal == "provision" and not self.check_mode and not only_looks

    @property
    def plan_is_shown_last(self) -> bool:
        """In check mode the plan is what a playbook is run for, so it stands with the report."""
        return self.check_mode and bool(self.first_host)


class Store:
    def __init__(self) -> None:
        self._directory = Path(constants.DEFAULT_LOCAL_TMP, "linkup")

    def start(self, start: Start) -> None:
        """The roles of one play add to one run. A playbook that follows a report, or has another goal, begins anew."""
        earlier = self._read("start")
        if earlier and (earlier.goal != start.goal or self._read("reported")):
            shutil.rmtree(self._directory)
        roles = [*self.started_roles(), start.role]
        self._write(roles, "roles")
        self._write(start, "start")
        topics = survey_topics(start.inventory)
        for name, settings in start.inventory.hosts.items():
            own = Settings.model_construct(**{field: getattr(settings, field) for field in _BRIEF_FIELDS})
            ahead = work_ahead(settings) if start.works_ahead else {}
            brief = Brief(
                own, topics[name], is_image(settings, start.goal), start.role, len(roles), ahead, start.reuses_answers
            )
            self._write(brief, "brief", name)
        self._write([start.first_host, "all"] if start.first_host else [], "audience")

    def started_roles(self) -> list[str]:
        """The `role` of each start of this run, in order. Starts are numbered from 1."""
        return cast(list[str], self._read("roles") or [])

    def started(self) -> Start:
        return cast(Start, self._required("start"))

    def mark_reported(self) -> None:
        self._write(True, "reported")
        self._write([], "audience")
        self._write({}, "batches")

    def brief(self, host: str) -> Brief:
        return cast(Brief, self._required("brief", host))

    def record(self, host: str) -> Record:
        return cast(Record, self._read("record", host) or Record())

    def save_record(self, host: str, record: Record) -> None:
        self._write(record, "record", host)

    def cluster(self, *, with_earlier_plays: bool = False) -> Cluster:
        """A host that the latest role did not survey will take none of its steps, so it counts as left out."""
        start = self.started()
        latest = len(self.started_roles())
        hosts, lost, images, before_loss = {}, {}, {}, {}
        for name, settings in start.inventory.hosts.items():
            record = self.record(name)
            surveyed_now = record.start_number == latest
            has_failed = any(result.failed for result in record.results)
            if record.lost:
                before_loss[name] = record.results
                lost[name] = [*(finding for result in record.results for finding in result.findings), *record.lost]
            elif not surveyed_now and name in start.expected and settings.enabled:
                lost[name] = [step_failed("Ansible could not start the survey, as its error above says")]
            elif not (surveyed_now or with_earlier_plays or has_failed):
                continue
            elif record.is_image:
                images[name] = record.results
            elif record.survey and record.first_survey:
                hosts[name] = Host(name, settings, record.survey, record.first_survey, record.results)
        return Cluster(start.inventory, hosts, lost, start.goal, start.check_mode, images, before_loss)

    def save_work(self, steps: dict[str, dict[str, list[Step]]], batches: dict[str, list[list[str]]]) -> None:
        slices: dict[str, dict[str, list[Step]]] = {host: {} for host in self._read("planned") or ()}
        for stage, hosts in steps.items():
            for host, host_steps in hosts.items():
                slices.setdefault(host, {})[stage] = host_steps
        for host, work in slices.items():
            self._write(work, "steps", host)
        self._write([host for host, work in slices.items() if work], "planned")
        self._write(batches, "batches")

    def steps(self, host: str, stage: str) -> list[Step]:
        self._required("planned")
        return cast(list[Step], (self._read("steps", host) or {}).get(stage, []))

    def batches(self, stage: str) -> list[list[str]]:
        return cast(list[list[str]], (self._read("batches") or {}).get(stage, []))

    def audience(self) -> list[str]:
        """A playbook's hosts until it has reported. The first is one on which the tasks that run once can run."""
        return cast(list[str], self._read("audience") or [])

    def awaits_first_plan(self) -> bool:
        return len(self.started_roles()) != (self._read("last-planned") or 0)

    def mark_planned(self) -> None:
        self._write(len(self.started_roles()), "last-planned")

    def locked_hosts(self) -> list[str]:
        return [path.read_text() for path in self._directory.glob("lock-*")]

    def note_lock(self, host: str) -> None:
        self._path("lock", host).write_text(host)

    def note_renewal(self, host: str) -> None:
        os.utime(self._path("lock", host))

    def lock_age(self, host: str) -> float | None:
        """Seconds since the host last confirmed the run's lock, or None if the run has none there."""
        try:
            return time.time() - self._path("lock", host).stat().st_mtime
        except FileNotFoundError:
            return None

    def forget_lock(self, host: str) -> bool:
        was_held = self.lock_age(host) is not None
        for kind in ("lock", "keeper"):
            self._path(kind, host).unlink(missing_ok=True)
        return was_held

    def note_keeper(self, host: str) -> None:
        self._path("keeper", host).touch()

    def has_keeper(self, host: str) -> bool:
        return self._path("keeper", host).exists()

    def first_time(self, lines: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Those of the plan's lines that this run has not shown yet."""
        shown = self._read("shown") or set()
        self._write(shown | set(lines), "shown")
        return [line for line in lines if line not in shown]

    def _path(self, kind: str, host: str) -> Path:
        return self._directory / f"{kind}-{hashlib.sha256(host.encode()).hexdigest()[:32]}"

    def _write(self, value: object, kind: str, host: str = "") -> None:
        self._directory.mkdir(exist_ok=True)
        draft = self._directory / f"draft-{os.getpid()}"
        draft.write_bytes(sealed.dumps(value))
        draft.replace(self._path(kind, host))

    def _read(self, kind: str, host: str = "") -> Any:
        try:
            return sealed.loads(self._path(kind, host).read_bytes())
        except FileNotFoundError:
            return None

    def _required(self, kind: str, host: str = "") -> Any:
        value = self._read(kind, host)
        if value is None:
            raise AnsibleError(SKIPPED_START)
        return value
