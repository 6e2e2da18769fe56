"""The lock on a host, under a clock that the test sets, and which hosts a plan locks."""

import os
from types import SimpleNamespace

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding, Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.base.outcome import Outcome
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import run_lock
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.run_lock import RUN_LOCK
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.lock_plan import FIRST, REST, plan_locks
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from support.fabrics import member, provision
from support.hosts import HostBuilder
from support.racks import make_rack

A, B = (run_lock.Run(name, f"admin@{name}.example", name, 7) for name in "ab")
MANAGED = {"groups": {"subnet_managers": ["z"]}}


class Machine:
    def __init__(self, folder):
        self.lock, self.stamp = folder / "state/lock.json", folder / "released"
        self.now, self.uptime = 1e9, 1e4

    def wait(self, seconds):
        self.now, self.uptime = self.now + seconds, self.uptime + seconds

    def reboot(self, down_for):
        self.now, self.uptime = self.now + down_for, 0
        self.stamp.unlink()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path)
    monkeypatch.setattr(run_lock, "PATH", str(machine.lock))
    monkeypatch.setattr(run_lock, "RELEASED", str(machine.stamp))
    monkeypatch.setattr(run_lock, "time", SimpleNamespace(time=lambda: machine.now, monotonic=lambda: machine.uptime))
    return machine


def ask(run, survey_age=1, dead_run=None):
    try:
        run_lock.hold(run, 300, survey_age, dead_run, Outcome(False))
    except Refusal as refusal:
        return refusal.finding.code
    return "held"


def test_a_lock_lapses_unless_it_is_renewed(machine):
    assert (ask(A), ask(B), ask(A)) == ("held", "run-locked", "held")
    machine.wait(299)
    run_lock.renew(A, 300, Outcome(False))
    machine.wait(299)
    assert ask(B) == "run-locked"
    machine.wait(10)
    assert (ask(B, survey_age=60), ask(B), ask(A)) == ("run-overtaken", "held", "run-locked")


def test_a_lock_outlives_a_reboot_that_takes_longer_than_its_timeout(machine):
    ask(A)
    machine.reboot(down_for=1200)
    machine.wait(200)
    assert (ask(B), ask(A, survey_age=2000)) == ("run-locked", "held")


def test_only_a_survey_from_after_the_release_counts(machine):
    ask(A)
    run_lock.release(B)
    assert machine.lock.exists()
    run_lock.release(A)
    run_lock.renew(A, 300, Outcome(False))
    assert not machine.lock.parent.exists()
    machine.wait(10)
    assert (ask(B, survey_age=11), ask(B, survey_age=9)) == ("run-overtaken", "held")


def test_a_reboot_does_not_hide_the_other_run(machine):
    ask(A)
    run_lock.release(A)
    machine.reboot(down_for=60)
    machine.wait(10)
    assert (ask(B, survey_age=100), ask(B, survey_age=5)) == ("run-overtaken", "held")


def test_a_clock_that_is_set_back_does_not_prolong_a_lock(machine):
    ask(A)
    machine.now -= 86400
    assert ask(B) == "run-locked"
    machine.wait(310)
    assert ask(B) == "held"


def test_only_the_lock_of_the_run_that_is_known_to_be_dead_is_taken_over(machine):
    ask(A)
    assert (ask(B, dead_run="c"), ask(B, dead_run="a")) == ("run-locked", "held")


def test_a_host_with_a_read_only_root_can_be_locked(machine, tmp_path, monkeypatch):
    monkeypatch.setattr(run_lock, "PATH_IF_READ_ONLY", str(tmp_path / "in-memory"))
    monkeypatch.setattr(os, "statvfs", lambda path: SimpleNamespace(f_flag=os.ST_RDONLY))
    assert (ask(A), ask(B), machine.lock.exists()) == ("held", "run-locked", False)
    run_lock.release(A)
    assert ask(B, survey_age=0) == "held"


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}'])
def test_a_lock_that_cannot_be_read_holds(machine, text):
    ask(A)
    machine.lock.write_text(text)
    assert ask(B) == "run-locked"


def locks(builders, **options):
    rack = make_rack(builders, **MANAGED, **options)
    plan_locks(rack, plan := make_plan(rack))
    return [list(plan.steps.get(stage, ())) for stage in (FIRST, REST)]


def test_the_managers_are_locked_first_and_only_if_some_host_has_work():
    converged = provision({"a": member(2), "z": member(1)}, {}, **MANAGED)
    with_work = converged | {"b": HostBuilder().card()}
    assert locks(with_work) == [["z"], ["b"]]
    assert locks(converged) == locks(with_work, check_mode=True) == locks(with_work, goal="validate") == [[], []]


def test_one_refused_lock_stops_the_work_on_every_host():
    refused = StepResult(REST, RUN_LOCK, None, findings=[Finding("run-locked", "host", "it is held", "", "wait")])
    plan = make_plan(make_rack({name: HostBuilder().card() for name in "ab"}, results={"a": [refused]}))
    assert (plan.steps, [finding.code for finding in plan.findings["b"]]) == ({}, ["run-locked"])
