"""Which hosts a run plans for and reports on, and what a role alone answers for."""

import time
from unittest import mock

import pytest
from ansible import constants
from ansible.errors import AnsibleError

from ansible_collections.linkup.rdma.plugins.action import stage as stage_action
from ansible_collections.linkup.rdma.plugins.lookup.batches import LookupModule
from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.activation.api import (
    ACTIVATE,
    ActivateArgs,
    rebooting_for,
)
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.api import PROBE, PROBE_PEER, ProbeArgs
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Step
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.faults import (
    host_unreachable,
    step_failed,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import final_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.roles import errors_of_role
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.stages import ROLES
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import SUBJECTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.build import build_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.proof import Proof
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.planning import replan
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.store import Record, Start, Store
from support.fabrics import member, provision
from support.hosts import HostBuilder, healthy
from support.ipoib import running
from support.racks import make_inventory, make_rack


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "DEFAULT_LOCAL_TMP", str(tmp_path))
    return Store()


def play(store, surveyed, **start):
    store.start(Start(make_inventory("abc"), "provision", False, **start))
    survey = healthy().survey()
    for name in surveyed:
        store.save_record(name, Record(survey, survey, start_number=store.brief(name).start_number))


def test_a_role_plans_for_its_own_play_and_the_report_covers_all(store):
    play(store, "ab", role="drivers")
    play(store, "b", role="firmware")
    assert (list(store.cluster().hosts), list(store.cluster(with_earlier_plays=True).hosts)) == (["b"], ["a", "b"])


@pytest.mark.parametrize(("role", "shown"), [("", True), ("drivers", True), ("ipoib", False), ("prove", False)])
def test_a_role_plans_and_shows_only_its_own_work(store, role, shown):
    store.start(Start(make_inventory("a"), "provision", False, role))
    bare = HostBuilder().card().survey()
    store.save_record("a", Record(bare, bare, start_number=1))
    with mock.patch(f"{replan.__module__}.show") as show:
        replan(store)
    assert (show.called, bool(store.steps("a", "drivers"))) == (shown, shown)


def test_a_host_whose_survey_never_began_is_not_left_out_of_the_report(store):
    play(store, "a", expected=frozenset("ab"))
    assert {name: found[0].code for name, found in store.cluster().lost.items()} == {"b": "step-failed"}


def test_a_run_on_no_host_does_not_end_green(store):
    with pytest.raises(AnsibleError, match="No host was surveyed"):
        LookupModule().run(["prove"], {"groups": {"all": []}})


@pytest.mark.parametrize(
    ("host", "failing"),
    [
        (healthy(), {}),
        (healthy(state="INIT"), {"prove": "no-subnet-manager"}),
        (HostBuilder(), {"prove": "adapter-not-found"}),
        (HostBuilder("arch").card(), {"drivers": "os-unsupported", "prove": "os-unsupported"}),
    ],
)
def test_a_role_fails_for_its_own_refusals_and_prove_for_any_error(host, failing):
    errors = {role: errors_of_role(role, make_rack({"a": host})) for role in ROLES}
    assert {role: found["a"][0].code for role, found in errors.items() if found} == failing


def test_in_check_mode_a_role_counts_on_the_work_of_those_before_it():
    bare = running(HostBuilder().card(), "networkd")
    rack = make_rack({"a": bare}, {"rdma_ipoib": {"address": "192.0.2.1/24"}}, check_mode=True)
    assert [finding.code for finding in errors_of_role("ipoib", rack)["a"]] == ["ipoib-missing"]
    assert errors_of_role("ipoib", rack, ["drivers"]) == {}


@pytest.mark.parametrize(
    ("stage", "operation", "codes"),
    [
        ("prove", PROBE, {"ipoib-missing", "probe-failed"}),
        ("offer-1", PROBE_PEER, {"ipoib-missing", "probe-failed"}),
        ("firmware", PROBE, {"probe-failed"}),
    ],
)
def test_a_refusal_is_reported_although_the_host_then_fails_its_proof(stage, operation, codes):
    failure = StepResult(
        stage, operation, operation.result(), findings=[Finding("probe-failed", "mlx5_0/1", "", "", "")]
    )
    builders, variables = {"a": running(healthy(), "networkd")}, {"rdma_ipoib": {"address": "192.0.2.1/24"}}
    rack = make_rack(builders, variables, results={"a": [failure]})
    assert {finding.code for finding in diagnose(rack, final_plan(rack), with_rules=False)["a"]} == codes


def take_batch(store, execute):
    """Host a's steps in a rollout, with `execute` in the place of its modules."""
    play(store, "a")
    store.save_work(
        {"reboot": {"a": [Step(ACTIVATE, ActivateArgs(), [rebooting_for("a test")]), Proof(PROBE, ProbeArgs())]}}, {}
    )
    task = mock.Mock(args={"name": "reboot"}, async_val=0, check_mode=False)
    action = stage_action.ActionModule(task, mock.MagicMock(), None, None, mock.Mock(), None)
    action._execute, action._other_platform = execute, lambda: None
    action.run(task_vars={"inventory_hostname": "a"})


def test_a_host_that_gives_no_survey_after_its_change_counts_as_interrupted(store):
    take_batch(store, lambda step: {"failed": step.operation.module == "evidence", "msg": "read-only file system"})
    assert [finding.code for finding in store.cluster().lost["a"]] == ["rollout-interrupted", "step-failed"]


@pytest.mark.parametrize("rebooted", [True, False])
def test_the_runs_own_reboot_does_not_outdate_its_survey_for_the_lock(store, rebooted):
    began = time.monotonic()
    take_batch(store, lambda step: {"failed": True} if step.operation.module == "evidence" else {"rebooted": rebooted})
    assert (store.record("a").surveyed_at >= began) == rebooted


def test_the_report_keeps_what_was_changed_on_a_host_that_was_then_lost(store):
    take_batch(
        store,
        lambda step: (
            {"failed": True}
            if step.operation.module == "evidence"
            else {"changes": ["reboot"], "actions": [["reboot", "host"]]}
        ),
    )
    rack = store.cluster()
    assert build_report(rack, rack.lost).hosts["a"].changes == ["reboot"]


@pytest.mark.parametrize(
    ("said", "too_old"),
    [
        ("MODULE FAILURE; SyntaxError: future feature annotations is not defined", True),
        ("ansible-core requires a minimum of Python version 3.9. Current version: 3.8.10", True),
        ("No space left on device", False),
    ],
)
def test_a_python_that_is_too_old_for_ansible_gets_its_own_fix(said, too_old):
    assert ("ansible-core 2.16" in step_failed(said).fix) == too_old


def test_a_disabled_host_keeps_its_keys_and_may_not_be_a_manager():
    variables = {"rdma_default_partition": "full", "rdma_partitions": {"name": "jobs", "pkey": "0x0010", "full": "all"}}
    groups, off = {"subnet_managers": ["a"]}, {"rdma_enabled": "no"}
    builders = provision({"a": member(1), "b": member(2)}, variables, groups=groups)
    plan = final_plan(make_rack(builders | {"b": None}, variables, groups=groups, host_variables={"b": off}))
    assert ("opensm" in plan.steps, plan.findings) == (False, {})
    inventory = make_inventory("ab", off, groups=groups)
    invalid = [each[:2] for subject in SUBJECTS for check in subject.checks for each in check(inventory)]
    assert invalid == [("a", "rdma_enabled")]


def test_a_task_that_crashes_fails_its_host(store):
    with pytest.raises(TimeoutError):
        take_batch(store, mock.Mock(side_effect=TimeoutError))
    assert store.cluster().hosts["a"].failed


@pytest.mark.parametrize(
    ("address", "said", "seen"),
    [
        ("192.0.2.1", "connect to host 192.0.2.1 port 22: No route", "connect to host HOST: No route"),
        ("2001:db8::1", "connect to host 2001:db8::1 port 22: No route", "connect to host HOST: No route"),
        ("A.example", "Could not resolve hostname a.example: Name", "Could not resolve hostname HOST: Name"),
        ("a.example", "Connection closed by 192.0.2.1 port 2201", "Connection closed by HOST"),
        ("a.example", "Connection to 192.0.2.1 port 22 timed out", "Connection to HOST timed out"),
        ("a.example", "root@a.example: Permission denied", "root@HOST: Permission denied"),
        ("a.example", "No host key is known for [a.example]:2201.", "No host key is known for HOST."),
        ("192.0.2.1", "connect to host 192.0.2.10 port 22: refused", "connect to host 192.0.2.10 port 22: refused"),
    ],
)
def test_hosts_that_are_unreachable_alike_read_alike_and_a_jump_host_is_named(address, said, seen):
    assert host_unreachable(said, address).seen == seen
