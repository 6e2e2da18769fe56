"""Whole runs of a rollout on hosts in memory.

The reader, the planners, the comparisons and the executor are the product's. The modules are played here, and
the order of the tasks is that of the roles.
"""

import dataclasses
import functools
import json
import shutil
from collections import defaultdict

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding
from ansible_collections.linkup.rdma.plugins.module_utils.base.plain import plain
from ansible_collections.linkup.rdma.plugins.module_utils.devices import port_record
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import drain, journal, marks
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.cards import CARD_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.links import links_of, lost_link
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.staged import pending_on
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Cluster, Host
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.faults import host_unreachable
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.roles import plan_of_role
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import SUBJECTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.attempt import END, PEERS, ROUNDS
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.executor import Executor
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.host_action import step_result
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.store import Record

from . import peers
from .firmware import CX6, flint_query
from .hosts import KERNEL, HostBuilder
from .kernels import install_kernel
from .racks import make_inventory

PCI = "0000:41:00.0"
# What a bad change does to a host that runs it.
HARMS = ("dead", "no-card", "no-link", "bad-loopback", "drops-packets")
[plan_rollout] = next(subject.planners for subject in SUBJECTS if subject.name == "rollout")
_LAYERS, _LINK_TYPES = {"ib": "InfiniBand", "eth": "Ethernet"}, {"ib": "IB(1)", "eth": "ETH(2)"}


class Killed(BaseException):
    pass


@dataclasses.dataclass(unsafe_hash=True)
class Machine:
    """With one card. Its files are kept as text, so that each survey reads them anew.

    `reset` "works", is "refused", or is "second-best": it works only where no reboot is allowed.
    """

    number: int
    psid: str = CX6.psid
    flash: str = CX6.old
    running: str = CX6.old
    mode: str = "ib"
    next_mode: str = "ib"
    kernel: str = KERNEL
    next_kernel: str = KERNEL
    pkey: int = 0xFFFF
    boots: int = 0
    harm: str | None = None
    off: bool = False
    in_use: bool = False
    reset: str = "second-best"
    drained: bool = False
    recorded: bool = False
    journal: str | None = None
    marks: str | None = None

    @property
    def answers(self):
        return not self.off and self.harm != "dead"

    def survey(self):
        return _survey(dataclasses.replace(self))


@functools.lru_cache(maxsize=4096)
def _survey(machine):
    return builder_of(machine).survey()


def builder_of(machine):
    guid = 0x0002C90300000000 + 0x100 * machine.number
    builder = HostBuilder().text("/proc/sys/kernel/osrelease", machine.kernel).without("/lib/modules/*")
    builder.text("/proc/sys/kernel/random/boot_id", str(machine.boots))
    for release in {machine.kernel, machine.next_kernel}:
        install_kernel(builder, release)
    if machine.harm != "no-card":
        state = "DOWN" if machine.harm == "no-link" else "ACTIVE"
        port = {"firmware": machine.running, "psid": machine.psid, "pkeys": (machine.pkey,), "lid": machine.number + 2}
        builder.card(driver="mlx5_core").port(guid=guid + 1, state=state, link_layer=_LAYERS[machine.mode], **port)
        builder.output("flint", flint_query(machine.flash, machine.running, machine.psid, guid), PCI)
        row = f"LINK_TYPE_P1  IB(1)  {_LINK_TYPES[machine.mode]}  {_LINK_TYPES[machine.next_mode]}"
        builder.output("mstconfig", f"Configurations:  Default  Current  Next Boot\n  {row}\n", PCI)
    proven = port_record.RecordedPort(
        "mlx5_0", 1, 1, PCI, PCI, psid=machine.psid, link_layer="InfiniBand", proof="fabric", wanted=True
    )
    files = {
        journal.path_of(PCI, "json"): machine.journal,
        marks.PATH: machine.marks,
        journal.DRAINED: "" if machine.drained else None,
        port_record.PATH: port_record.Record([proven]).text() if machine.recorded else None,
    }
    for path, text in files.items():
        if text is not None:
            builder.text(path, text)
    return builder


class Site:
    """`bad` maps a version, a mode or a kernel to its harm. `given` has, for each, the hosts that ever got it."""

    def __init__(self, names, directory, **variables):
        self.machines = {name: Machine(number) for number, name in enumerate(names)}
        self.directory, self.variables, self.host_variables, self.groups = directory, variables, {}, {}
        self.listed, self.bad, self.given, self.log = list(names), {}, defaultdict(set), []

    def __getitem__(self, name):
        return self.machines[name]

    def provision(self, limit=None, kill_at=None, **variables):
        return Run(self, "provision", limit, kill_at, variables)

    def reboot(self, limit=None, kill_at=None, **variables):
        return Run(self, "reboot", limit, kill_at, variables)

    def install_kernel(self, release, names=None):
        for name in self.machines if names is None else names:
            self[name].next_kernel = release

    def lose_controller(self):
        shutil.rmtree(self.directory / ".linkup", ignore_errors=True)

    def restart(self, name, whole_host=True):
        machine = self[name]
        machine.running, machine.mode = machine.flash, machine.next_mode
        if whole_host:
            machine.kernel, machine.boots = machine.next_kernel, machine.boots + 1
            self.given[machine.kernel].add(name)
        machine.harm = next(filter(None, map(self.bad.get, (machine.kernel, machine.running, machine.mode))), None)


class Run:
    """It is killed just before or after the module run that `kill_at` counts to."""

    def __init__(self, cluster, goal, limit, kill_at, variables):
        self.cluster, self.goal, self.kill_at = cluster, goal, kill_at
        self.stage = "firmware" if goal == "provision" else "reboot"
        variables = cluster.variables | variables
        self.inventory = make_inventory(
            cluster.listed, variables, cluster.host_variables, cluster.groups, cluster.directory
        )
        self.hosts = {name: Played(self, name) for name in cluster.listed if limit is None or name in limit}
        for host in self.hosts.values():
            host.survey()
        self.replan()
        self.first_plan = self.plan
        self.play = {name for stage in ("", "-helpers") for batch in self.batches(stage) for name in batch}
        try:
            self.batch()
            for _loop in ("the rest", "put off"):
                for _ in self.batches():
                    self.batch()
            self.task(f"{self.stage}-marks")
        except Killed:
            return
        self.replan()

    def batches(self, suffix=""):
        return self.plan.batches_of(self.stage + suffix)

    def batch(self):
        self.task(f"{self.stage}-marks")
        self.task(self.stage)
        self.replan()
        if not self.plan.batches_of(PEERS):
            return
        self.task(PEERS)
        self.replan()
        for name in ROUNDS:
            for steps in (["offer"], ["answer"], ["exchange", "close"]) if f"offer-{name}" in self.plan.steps else ():
                for step in steps:
                    self.task(f"{step}-{name}")
                self.replan()
        self.task(END)
        self.replan()

    def task(self, stage):
        for name, steps in self.plan.steps.get(stage, {}).items():
            host = self.hosts[name]
            if name in self.play and not host.record.lost:
                Executor(host, stage).take(steps)

    def replan(self):
        records = {name: host.record for name, host in self.hosts.items()}
        lost = {name: record for name, record in records.items() if record.lost}
        self.state = Cluster(
            self.inventory,
            {
                name: Host(name, self.inventory.hosts[name], record.survey, record.first_survey, record.results)
                for name, record in records.items()
                if name not in lost
            },
            {name: [*(f for each in lost[name].results for f in each.findings), *lost[name].lost] for name in lost},
            self.goal,
            before_loss={name: record.results for name, record in lost.items()},
        )
        self.plan = plan_of_role(self.stage, self.state)

    def tick(self):
        if self.kill_at is not None:
            self.kill_at -= 1
            if self.kill_at < 0:
                raise Killed

    @property
    def findings(self):
        """What failed or was refused, by host and code."""
        found = diagnose(self.state, self.plan, with_rules=False)
        return {name: {each.code: each for each in own} for name, own in found.items() if own}

    @property
    def failed(self):
        return [name for name, own in self.findings.items() if any(each.severity == "error" for each in own.values())]

    @property
    def held(self):
        return [name for name, own in self.findings.items() if "rollout-held" in own]


class Played:
    """One host's tasks. Each method that is named as a module returns that module's values."""

    def __init__(self, run, name):
        self.run, self.name, self.record = run, name, Record()
        self.cluster, self.machine = run.cluster, run.cluster[name]

    def survey(self):
        if self.machine.answers:
            self.record.survey = self.machine.survey()
            self.record.first_survey = self.record.first_survey or self.record.survey
        else:
            self.record.lost = [host_unreachable("no route", self.name)]

    def run_step(self, stage, step):
        if not self.machine.answers:
            self.survey()
            return dataclasses.replace(step_result(stage, step.operation, {}), ending="unreachable")
        self.run.tick()
        self.step, self.changes, self.findings = step, [], []
        options = {key: plain(value) for key, value in step.args._asdict().items() if value is not None}
        values = getattr(self, step.operation.module)(**options) or {}
        self.cluster.log.append((step.operation.module, self.name))
        self.run.tick()
        values |= {"changes": self.changes, "actions": [[each, ""] for each in self.changes]}
        return step_result(stage, step.operation, {**values, "findings": plain(self.findings)})

    def canary_marks(self, add, clear):
        given = ([marks.from_plain(mark) for mark in each] for each in (add, clear))
        after = plain(marks.updated(marks.parse(self.machine.marks), *given))
        self.machine.marks = json.dumps({"format": 1, "marks": after}) if after else None
        return {"marks": after}

    def firmware(self, versions, **_):
        version, flash = versions[self.machine.psid], self._state.flash
        burn = journal.BurnRecord(flash, self.machine.psid, version, "", None)
        self._save(journal.staging(self._state.journal, self._links, [f"firmware {version}"])._replace(burn=burn))
        self.machine.flash = version
        self._changed("burn", version)

    def port_mode(self, ports, **_):
        mode = self.machine.next_mode = ports[0]["mode"]
        self._save(
            journal.staging(self._state.journal, self._links, [f"{mode} on port 1"])._replace(switched_mode=True)
        )
        self._changed("set", mode)

    def activate(self, activation="manual", reason=None, **options):
        if "resume" in options:
            self.machine.drained = False
            return self._changed("resume")
        if activation != "manual":
            if "drain" in options:
                self.machine.drained = True
                self.changes.append(drain.DRAIN)
            if self.machine.in_use:
                return self._fail("reset-card-in-use")
            if activation == "reset" and self.machine.reset == "refused":
                return self._fail("reset-cuts-connection")
            if self._state and self._links and not self._state.journal.unsettled:
                self._save(self._state.journal._replace(links=self._links, unsettled=True))
            reboots = activation == "reboot" and bool(reason or self.machine.reset != "works")
            self.cluster.restart(self.name, whole_host=reboots)
            self._changed("restart")
            self.run.tick()
        if not self.machine.answers:
            return self._fail("reboot-failed")
        survey, state = self.machine.survey(), self._state
        if state and state.journal.unsettled and not pending_on(survey.cards[0], state, survey.ports).values:
            if lost := lost_link(survey.ports, PCI, state.journal.links):
                return self.findings.append(lost)
            self._save(state.journal._replace(links=[], unsettled=False))
        return None

    def probe(self, for_peers=False, **_):
        if self.machine.harm in ("no-card", "no-link", "bad-loopback"):
            return self._fail("probe-failed")
        entry = {"device": "mlx5_0", "port": 1, "proven": self.machine.pkey >= 0x8000}
        return {
            "ports": [
                entry | peers.infiniband(hex(self.machine.pkey)) | ({"ready_for_peer": True} if for_peers else {})
            ]
        }

    def probe_peer(self, **_):
        def works(*places):
            return not any(self.cluster[place.host].harm for place in places)

        return plain(peers.take_step(self.name, self.step.args, works, peers.NO_ANSWER))

    @property
    def _state(self):
        return CARD_FACTS.of(self.machine.survey()).cards.get(PCI)

    @property
    def _links(self):
        return links_of(self.machine.survey().ports, PCI)

    def _save(self, record):
        self.machine.journal = json.dumps({"format": 1, **plain(record)})

    def _changed(self, deed, given=None):
        self.changes.append(deed)
        self.cluster.log.append((deed, self.name))
        if given:
            self.cluster.given[given].add(self.name)

    def _fail(self, code):
        self.findings.append(Finding(code, "host", code.replace("-", " "), "", "look"))
