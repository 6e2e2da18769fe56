"""How the rollout merges the pending changes of subjects that it does not know."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.operations import Change, Nothing, Operation
from ansible_collections.linkup.rdma.plugins.module_utils.base.outcome import Outcome
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import drain
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.pending import (
    CanaryKey,
    Needs,
    PendingChange,
    RolloutHooks,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan, Step
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import SUBJECTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.planner import plan_rollout
from support.racks import make_rack
from support.rollouts import PCI, Machine, builder_of

KEY = {CanaryKey("MT_1", "toy-1", "toy 1"): "set toy 0"}


def step(name):
    return Step(Operation(name, Nothing, Nothing), changes=[Change("set", PCI, name)])


def planned(*changes, **variables):
    """Hosts a and b both have these changes, each given as the fields of a PendingChange."""
    builders = {name: builder_of(Machine(number)) for number, name in enumerate("ab")}
    variables = {"rdma_ports": [{"mode": "eth"}] if variables.pop("with_mode", False) else [], **variables}
    toy = RolloutHooks(pending=lambda *_: [PendingChange(name, **each) for name in "ab" for each in changes])
    hooks = [*(subject.rollout for subject in SUBJECTS), toy]
    plan_rollout(make_rack(builders, {"rdma_activation_batch": 2, **variables}), plan := Plan(), hooks)
    return plan


def modules(plan):
    return [each.operation.module for each in plan.steps.get("firmware", {}).get("a", ())]


def test_the_changes_of_all_subjects_share_one_activation():
    change = {"card": PCI, "steps": [step("set")], "needs": Needs.RESET, "loads": ["firmware 1.2.0003"]}
    plan = planned(change, change | {"after": [step("then")]}, with_mode=True, rdma_activation="reset")
    assert modules(plan) == ["port_mode", "set", "activate", "then", "probe"]


@pytest.mark.parametrize("interrupts", [False, True])
def test_a_change_that_needs_no_reset_is_still_proven_by_a_canary(interrupts):
    plan = planned({"card": PCI, "keys": KEY, "steps": [step("set")], "interrupts": interrupts})
    proof = plan.steps["firmware"]["a"][-1]
    assert (plan.batches_of("firmware"), modules(plan)) == ([["a"], ["b"]], ["set", "probe"])
    assert (proof.proves, len(proof.owed), proof.crosses) == (KEY.keys(), 1, True)


@pytest.mark.parametrize(
    ("activation", "can_be_staged", "taken", "held"),
    [
        ("reboot", False, ["set", "activate", "then", "probe"], []),
        ("reset", True, ["set", "probe"], ["b"]),
        ("reset", False, [], []),
    ],
)
def test_a_change_that_needs_a_reboot(activation, can_be_staged, taken, held):
    change = {"keys": KEY, "steps": [step("set")], "after": [step("then")], "can_be_staged": can_be_staged}
    plan = planned(change | {"needs": Needs.REBOOT, "loads": ["toy 1"]}, rdma_activation=activation)
    assert (modules(plan), list(plan.findings)) == (taken, held)


def test_a_reboot_after_a_reset_does_not_drain_the_host_again(tmp_path, monkeypatch):
    monkeypatch.setattr(drain, "DRAINED", str(tmp_path / "drained"))
    log, outcome = tmp_path / "log", Outcome(check_mode=False)
    for command in (drain.drain, drain.drain, drain.resume, drain.drain):
        command(f"echo {command.__name__} >> {log}", outcome)
    assert log.read_text().split() == ["drain", "resume", "drain"]
