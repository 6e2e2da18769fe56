"""When the probe that came with the first survey counts, and that it never hides a fault."""

import json
import os
from dataclasses import replace

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding
from ansible_collections.linkup.rdma.plugins.module_utils.base.operations import WRITE, Change, Nothing, Operation
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.evidence import Evidence
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.transport import (
    pack_evidence,
    pack_table,
    unpack_evidence,
    unpack_table,
)
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe import installed
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.api import RECORD, ProbedPort
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.facts import PROBE_FACTS, Facts, QuickProbe
from ansible_collections.linkup.rdma.plugins.module_utils.survey import TABLE
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan, Step
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.store import Start
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.surveying import selected, work_ahead
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.plan import plan_probes
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.results import proofs
from support.hosts import healthy
from support.peers import infiniband, probe_result
from support.racks import make_inventory, make_rack
from support.recorded import host_with

OTHER = Operation("other", Nothing, Nothing)
CHANGE = Change(WRITE, "/etc/file", "write /etc/file")
PASSED = ProbedPort("mlx5_0", 1, proven=True, ready_for_peer=True, **infiniband())


def rack_with(port=PASSED, findings=(), results=(), **options):
    """Both hosts were probed with their survey. `port`, `findings` and `results` are those of the host a."""
    rack = make_rack({"a": host_with({"slot": 1, **options}), "b": host_with({"slot": 1}, number=1)})
    for name, quick in (("a", QuickProbe([port], list(findings))), ("b", QuickProbe([PASSED], []))):
        survey = PROBE_FACTS.replaced(rack.hosts[name].survey, Facts("digest", quick))
        rack.hosts[name] = replace(rack.hosts[name], survey=survey, first_survey=survey)
    rack.hosts["a"].results.extend(results)
    return rack


def probed_again(rack, plan=None):
    plan_probes(rack, plan := plan or Plan())
    return list(plan.steps.get("prove", ()))


def errors(rack):
    found = diagnose(rack, Plan())
    return [(name, each.code) for name in found for each in found[name] if each.severity == "error"]


def error(code):
    return Finding(code, "mlx5_0/1", "seen", "wanted", "fix")


def test_a_pass_proves_the_port_with_no_further_step():
    rack = rack_with()
    assert (probed_again(rack), errors(rack)) == ([], [])
    assert [proof.proof for proof in proofs(rack).values()] == ["loopback"] * 2


def test_all_hosts_are_probed_again_if_any_has_work():
    plan = Plan()
    plan.add("ipoib", "b", Step(OTHER))
    assert probed_again(rack_with(), plan) == ["a", "b"]


@pytest.mark.parametrize(
    "result",
    [
        StepResult("opensm", OTHER, Nothing(), [CHANGE]),
        StepResult("opensm", OTHER, Nothing(), findings=[error("step-failed")], ending="crashed"),
    ],
)
def test_after_a_change_it_proves_nothing_even_if_no_probe_follows(result):
    rack = rack_with(results=[result])
    assert (probed_again(rack), proofs(rack)) == (["a", "b"], {})
    assert ("b", "probe-failed") in errors(rack)


def test_nor_after_a_host_was_lost_in_the_middle_of_a_step():
    rack = replace(rack_with(), before_loss={"sm": [StepResult("opensm", OTHER, Nothing(), ending="unreachable")]})
    assert (probed_again(rack), proofs(rack)) == (["a", "b"], {})


def test_writing_the_record_does_not_void_it():
    rack = rack_with(results=[StepResult("record", RECORD, Nothing(), [CHANGE])])
    assert (len(proofs(rack)), errors(rack)) == (2, [])


@pytest.mark.parametrize(
    "options",
    [
        {"port": PASSED._replace(proven=False), "findings": [error("probe-hung")]},
        {"port": PASSED._replace(device="mlx5_9")},
        {"state": "INIT"},
    ],
)
def test_anything_but_a_pass_on_every_wanted_port_is_left_to_the_prove_stage(options):
    rack = rack_with(**options)
    assert (probed_again(rack), list(proofs(rack))) == (["a"], [("b", "mlx5_0/1")])


@pytest.mark.parametrize(("code", "left"), [("probe-hung", []), ("data-corrupted", [("a", "data-corrupted")])])
def test_a_later_pass_clears_any_fault_but_wrong_bytes(code, left):
    rack = rack_with(PASSED._replace(proven=False), [error(code)], [probe_result([PASSED._asdict()])])
    assert errors(rack) == left


@pytest.mark.parametrize(
    ("goal", "check_mode", "first_host", "ahead"),
    [
        ("provision", False, "a", True),
        ("validate", False, "a", True),
        ("validate", True, "a", False),
        ("provision", False, "", False),
        ("reboot", False, "a", False),
    ],
)
def test_only_a_real_run_of_the_playbooks_probes_early(goal, check_mode, first_host, ahead):
    assert Start(make_inventory("a"), goal, check_mode, first_host=first_host).works_ahead == ahead


@pytest.mark.parametrize(
    ("tags", "skipped", "level", "runs"),
    [
        (["all"], [], None, True),
        (["prove"], ["firmware"], "peer", True),
        (["drivers"], [], None, False),
        (["all"], ["prove"], None, False),
        (["all"], [], "soak", False),
    ],
)
def test_tags_and_levels_decide_too(tags, skipped, level, runs):
    settings = make_inventory("a", {"rdma_probe_level": level}).hosts["a"]
    assert ("probe" in selected(work_ahead(settings), tags, skipped)) == runs


def test_the_table_and_the_evidence_arrive_whole():
    assert pack_table(unpack_table(pack_table(TABLE))) == pack_table(TABLE)
    evidence = healthy().evidence()
    evidence.add_entry("/unreadable/file")
    arrived = unpack_evidence(pack_evidence(evidence))
    assert {**vars(arrived), "complete": None} == {**vars(evidence), "complete": None}


@pytest.mark.parametrize(
    ("mode", "is_ours", "runs"), [(0o755, True, True), (0o775, True, False), (0o755, False, False)]
)
def test_a_probe_that_another_user_could_rewrite_is_not_run(tmp_path, monkeypatch, mode, is_ours, runs):
    program = tmp_path / "linkup-probe"
    program.write_bytes(b"probe")
    program.chmod(mode)
    monkeypatch.setattr(installed, "PATH", str(program))
    monkeypatch.setattr(installed, "_run", lambda archive, options: {})
    monkeypatch.setattr(os, "geteuid", lambda: program.stat().st_uid + (not is_ours))
    evidence = Evidence(complete=True)
    evidence.add_text("/record", json.dumps({"probe": {"source": "ours", "sha256": installed.read_digest()}}))
    facts = installed.inspect_and_run({"record": "/record", "source": "ours", "options": {}}, evidence)
    assert ("quick" in facts) == runs
