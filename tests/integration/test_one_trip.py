"""A converged host costs one module run, and what leaves a host holds no key."""

import re

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.evidence.transport import unpack_evidence
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.api import INSTALLED_PROBE
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.facts import PROBE_FACTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.surveying import work_ahead
from support.racks import make_inventory
from support.surveys import evidence_of, survey_of

AHEAD = work_ahead(make_inventory("a").hosts["a"])


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    rack = make_shared_rack(1)
    rack.write_inventory(groups={"subnet_managers": ["node01"]})
    assert rack.playbook("linkup.rdma.provision").returncode == 0
    return rack


def modules_of(run):
    return re.findall(r"Using module file .*/(\w+)\.py", run.stdout)


def test_a_converged_host_is_proven_by_one_module_run(rack):
    run = rack.playbook("linkup.rdma.provision", "-vvv")
    assert (run.returncode, modules_of(run)) == (0, ["evidence"])
    assert "Ports proven: 1 of 1" in run.stdout


def test_a_fault_in_the_early_probe_fails_the_host(rack):
    rack["node01"].run("chmod 600 /dev/infiniband/uverbs0")
    try:
        run = rack.playbook("linkup.rdma.validate", "-vvv")
    finally:
        rack["node01"].run("chmod 666 /dev/infiniband/uverbs0")
    assert (run.returncode, modules_of(run)[:2]) == (2, ["evidence", "probe"])
    assert "device-permission" in run.stdout


def test_only_the_probe_that_this_release_installed_is_run(rack):
    def quick(ahead=AHEAD):
        return PROBE_FACTS.of(survey_of(rack, "node01", [], ahead)).quick

    assert [port.proven for port in quick().ports] == [True]
    assert quick({}) is None
    assert quick({"probe": {**AHEAD["probe"], "source": "another release"}}) is None
    rack["node01"].run(f"cp {INSTALLED_PROBE} /root/probe; sed -i '1s/$/ /' {INSTALLED_PROBE}")
    try:
        assert quick() is None
    finally:
        rack["node01"].run(f"cp /root/probe {INSTALLED_PROBE}")


def test_no_key_leaves_the_host(make_rack):
    rack, key = make_rack(1), "0x5ec2e7c0ffee"
    rack["node01"].write("/etc/opensm/opensm.conf", f"m_key {key}\nm_kye {key}\n# was {key}\nsm_priority 3\n")
    rack["node01"].write("/etc/default/opensm", f"OPTIONS='-k {key}'\n")
    evidence = unpack_evidence(evidence_of(rack, "node01")["evidence"])
    assert evidence.texts["/etc/opensm/opensm.conf"] == "sm_priority 3\n"
    assert key not in repr(vars(evidence))
