"""The order of the reboots and what stops them, from surveys alone."""

import json

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.journal import DRAINED
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from support.firmware import JOURNALS
from support.hosts import KERNEL, HostBuilder, healthy
from support.kernels import NEXT, install_kernel
from support.racks import make_rack
from support.rollouts import plan_rollout

PCI = "0000:41:00.0"


def due(**port):
    return install_kernel(install_kernel(healthy(**port), KERNEL), NEXT)


def booted(builder, release=NEXT):
    return builder.text("/proc/sys/kernel/osrelease", release).text("/proc/sys/kernel/random/boot_id", "second")


def cluster_of(builders, variables=None, **options):
    return make_rack(builders, {"rdma_activation_batch": 2, **(variables or {})}, goal="reboot", **options)


def plan_of(rack):
    plan = Plan()
    plan_rollout(rack, plan)
    return plan


def batches(rack):
    return ["".join(batch) for batch in plan_of(rack).batches_of("reboot")]


def refused(rack):
    return {name: [finding.code for finding in found] for name, found in plan_of(rack).findings.items()}


def test_each_psid_has_a_canary_with_a_link_and_only_the_first_batch_gets_steps():
    rack = cluster_of({"a": due(state="DOWN"), "b": due(), "c": due(), "d": due(psid="MT_1"), "e": due()})
    assert batches(rack) == ["bd", "ce", "a"]
    assert list(plan_of(rack).steps["reboot"]) == ["b", "d"]


def test_managers_go_last_and_alone_and_the_master_last_of_all():
    hosts = {"a": due(lid=1), "b": due(), "c": due(), "d": due(), "e": due()}
    assert batches(cluster_of(hosts, groups={"subnet_managers": ["a", "b", "c"]})) == ["d", "e", "b", "c", "a"]
    assert batches(cluster_of(hosts))[-1] == "a"


def test_hosts_with_no_other_kernel_or_no_card_are_left_alone():
    cardless = install_kernel(install_kernel(HostBuilder(), KERNEL), NEXT)
    rack = cluster_of({"a": install_kernel(healthy(), KERNEL), "b": healthy(), "c": cardless})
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
    rack = cluster_of({"a": due().without(f"/lib/modules/{NEXT}/*/{module}.ko"), "b": due()}, variables)
    assert (refused(rack).get("a"), batches(rack)) == (codes, ["b"] if codes else ["a", "b"])


def test_a_port_that_was_active_is_probed_even_if_the_new_kernel_does_not_show_it():
    proof = plan_of(cluster_of({"a": due()})).steps["reboot"]["a"][1]
    (probed,) = proof.probe(HostBuilder().card().survey()).args.ports
    assert probed == {"match": {"pci": PCI, "port": 1}, "min_rate": 200}


def test_a_host_that_an_earlier_run_left_drained_is_proven_and_resumed_first():
    rack = cluster_of(
        {"a": due(), "b": booted(due()).text(DRAINED, "").entry(DRAINED)}, {"rdma_activation_resume": "up"}
    )
    assert batches(rack) == ["b", "a"]
    proof, resume = plan_of(rack).steps["reboot"]["b"]
    assert (proof.operation.module, resume.args.cards, resume.args.resume) == ("probe", [], "up")


def test_a_host_that_already_runs_the_kernel_is_probed_before_another_gets_it():
    hosts = {"a": due(), "b": booted(due()), "c": booted(due(psid="MT_1"))}
    rack = cluster_of(hosts)
    assert batches(rack) == ["b", "a"]
    assert [step.operation.module for step in plan_of(rack).steps["reboot"]["b"]] == ["probe"]
    assert batches(cluster_of(hosts, {"rdma_activation_canary": "skip"})) == ["a"]


def test_a_journal_from_a_newer_release_holds_the_reboots():
    rack = cluster_of({"a": booted(due()).text(f"{JOURNALS}/{PCI}.json", '{"format": 2}'), "b": due()})
    assert (batches(rack), refused(rack)) == ([], {"a": ["step-failed"], "b": ["rollout-held"]})


@pytest.mark.parametrize("check_mode", [False, True])
def test_a_link_lost_in_an_earlier_run_holds_the_rest_and_the_resume(check_mode):
    links = [{"connector": 1, "link_layer": "InfiniBand", "active": True}]
    journal = {"format": 1, "links": links, "attempts": [], "burn": None, "switched_mode": False, "unsettled": True}
    canary = booted(due(state="DOWN")).text(f"{JOURNALS}/{PCI}.json", json.dumps(journal)).text(DRAINED, "")
    rack = cluster_of({"a": canary, "b": due()}, {"rdma_activation_resume": "up"}, check_mode=check_mode)
    assert (batches(rack), refused(rack)) == ([], {"a": ["activation-lost-link"], "b": ["rollout-held"]})
