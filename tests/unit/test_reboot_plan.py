"""The order of the reboots and what stops them, from surveys alone."""

import dataclasses
import json

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.finding import Finding
from ansible_collections.linkup.rdma.plugins.module_utils.firmware.journal import DRAINED
from ansible_collections.linkup.rdma.plugins.plugin_utils.firmware.steps import INTERRUPTED, REFUSED
from ansible_collections.linkup.rdma.plugins.plugin_utils.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.rack import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.run.roles import errors_of_role
from ansible_collections.linkup.rdma.plugins.plugin_utils.upgrades.reboot import left_behind, plan_reboot
from support.firmware import JOURNALS
from support.hosts import KERNEL, HostBuilder, healthy
from support.kernels import NEXT, install_kernel
from support.racks import make_rack

PCI = "0000:41:00.0"
TURN = StepResult("reboot", "rollout", False, [], {"changing": True})


def due(**port):
    return install_kernel(install_kernel(healthy(**port), KERNEL), NEXT)


def booted(builder, release=NEXT):
    return builder.text("/proc/sys/kernel/osrelease", release).text("/proc/sys/kernel/random/boot_id", "second")


def rack_of(builders, variables=None, **options):
    return make_rack(builders, {"rdma_activation_batch": 2, **(variables or {})}, goal="reboot", **options)


def after_turn(rack, name, builder, *results):
    host = dataclasses.replace(rack.hosts[name], survey=builder.survey(), results=[TURN, *results])
    return dataclasses.replace(rack, hosts=rack.hosts | {name: host})


def plan_of(rack):
    plan = Plan()
    plan_reboot(rack, plan)
    return plan


def batches(rack):
    return ["".join(batch) for batch in plan_of(rack).batches_of("reboot")]


def refused(rack):
    return {name: [finding.code for finding in found] for name, found in plan_of(rack).findings.items()}


def error(code):
    return Finding(code, "host", "seen", "wanted", "fix")


def test_each_psid_has_a_canary_with_a_link_and_only_the_first_batch_gets_steps():
    rack = rack_of({"a": due(state="DOWN"), "b": due(), "c": due(), "d": due(psid="MT_1"), "e": due()})
    assert batches(rack) == ["bd", "ce", "a"]
    assert list(plan_of(rack).steps["reboot"]) == ["b", "d"]


def test_a_proven_canary_releases_the_batches():
    rack = rack_of({name: due() for name in "abcd"})
    assert batches(rack) == ["a", "bc", "d"]
    assert batches(after_turn(rack, "a", booted(due()))) == ["bc", "d"]


def test_managers_go_last_and_alone_and_the_master_last_of_all():
    hosts = {"a": due(lid=1), "b": due(), "c": due(), "d": due(), "e": due()}
    assert batches(rack_of(hosts, groups={"subnet_managers": ["a", "b", "c"]})) == ["d", "e", "b", "c", "a"]
    assert batches(rack_of(hosts))[-1] == "a"


def test_hosts_with_no_other_kernel_or_no_card_are_left_alone():
    cardless = install_kernel(install_kernel(HostBuilder(), KERNEL), NEXT)
    rack = rack_of({"a": install_kernel(healthy(), KERNEL), "b": healthy(), "c": cardless})
    assert (batches(rack), refused(rack), list(plan_of(rack).notes)) == ([], {}, ["b", "c"])


@pytest.mark.parametrize(
    ("module", "variables", "codes"),
    [
        ("mlx5_ib", {}, ["modules-missing-for-kernel"]),
        ("ib_ipoib", {"rdma_ipoib": {"address": "10.0.0.1/24"}}, ["ipoib-missing"]),
        ("ib_ipoib", {}, None),
    ],
)
def test_a_host_that_would_lose_what_it_needs_is_refused(module, variables, codes):
    rack = rack_of({"a": due().without(f"/lib/modules/{NEXT}/*/{module}.ko"), "b": due()}, variables)
    assert (refused(rack).get("a"), batches(rack)) == (codes, ["b"] if codes else ["a", "b"])


@pytest.mark.parametrize(
    ("release", "results"), [(NEXT, [StepResult("reboot", "probe", False, [error("probe-failed")], {})]), (KERNEL, [])]
)
def test_a_failed_proof_or_the_old_kernel_stops_the_rest(release, results):
    rack = after_turn(rack_of({name: due() for name in "abc"}), "a", booted(due(), release), *results)
    assert batches(rack) == []
    assert refused(rack)["b"] == refused(rack)["c"] == ["rollout-held"]
    assert list(errors_of_role("reboot", rack))[-2:] == ["b", "c"]


def test_a_host_that_is_lost_in_its_turn_stops_the_rest_and_one_that_was_dead_does_not():
    rack = rack_of({"a": None, "b": due()})
    assert batches(dataclasses.replace(rack, lost={"a": [error(INTERRUPTED)]})) == []
    assert batches(dataclasses.replace(rack, lost={"a": [error("host-unreachable")]})) == ["b"]


def test_a_canary_that_a_guard_refuses_hands_over_to_the_next():
    refusal = StepResult("reboot", "activate", False, [], {REFUSED: [error("reset-card-in-use")]})
    rack = after_turn(rack_of({name: due() for name in "abc"}), "a", due(), refusal)
    assert (refused(rack), batches(rack)) == ({"a": ["reset-card-in-use"]}, ["b", "c"])
    assert [name for name, _ in left_behind(rack)] == ["b", "c"]


def test_a_port_that_was_active_is_probed_even_if_the_new_kernel_does_not_show_it():
    proof = plan_of(rack_of({"a": due()})).steps["reboot"]["a"][1]
    assert proof.probe(HostBuilder().card().survey()).options["ports"] == [{"match": {"pci": PCI, "port": 1}}]


def test_a_host_that_an_earlier_run_left_drained_is_proven_and_resumed_first():
    rack = rack_of({"a": due(), "b": booted(due()).text(DRAINED, "").entry(DRAINED)}, {"rdma_activation_resume": "up"})
    assert batches(rack) == ["b", "a"]
    proof, resume = plan_of(rack).steps["reboot"]["b"]
    assert (proof.module, resume.options) == ("probe", {"cards": [], "resume": "up"})


def test_a_host_that_already_runs_the_kernel_is_probed_before_another_gets_it():
    hosts = {"a": due(), "b": booted(due()), "c": booted(due(psid="MT_1"))}
    rack = rack_of(hosts)
    assert batches(rack) == ["b", "a"]
    assert [step.module for step in plan_of(rack).steps["reboot"]["b"]] == ["probe"]
    assert batches(after_turn(rack, "b", hosts["b"])) == ["a"]
    failed = after_turn(rack, "b", hosts["b"], StepResult("reboot", "probe", False, [error("probe-failed")], {}))
    assert (batches(failed), refused(failed)) == ([], {"a": ["rollout-held"]})
    assert batches(rack_of(hosts, {"rdma_activation_canary": "skip"})) == ["a"]


def test_a_journal_from_a_newer_release_holds_the_reboots():
    rack = rack_of({"a": booted(due()).text(f"{JOURNALS}/{PCI}.json", '{"format": 2}'), "b": due()})
    assert (batches(rack), refused(rack)) == ([], {"b": ["rollout-held"]})


@pytest.mark.parametrize("check_mode", [False, True])
def test_a_link_lost_in_an_earlier_run_holds_the_rest_and_the_resume(check_mode):
    links = [{"connector": 1, "link_layer": "InfiniBand", "active": True}]
    journal = {"format": 1, "links": links, "attempts": [], "burn": None, "switched_mode": False, "unsettled": True}
    canary = booted(due(state="DOWN")).text(f"{JOURNALS}/{PCI}.json", json.dumps(journal)).text(DRAINED, "")
    rack = rack_of({"a": canary, "b": due()}, {"rdma_activation_resume": "up"}, check_mode=check_mode)
    assert (batches(rack), refused(rack)) == ([], {"b": ["rollout-held"]})
