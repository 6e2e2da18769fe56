"""What needs NVIDIA's opensm, and what it does otherwise than the distribution's."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.keys import ExpectedKeys
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.rules_file import Rule
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.speeds import ports_at_risk
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.subject import SUBJECT
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe import crossing
from support.fabrics import guid, member, provision, run_opensm
from support.racks import make_rack, rack_findings

GROUPS = {"subnet_managers": ["sm"]}
NDR, XDR = "400 Gb/sec (4X NDR)", "800 Gb/sec (4X XDR)"
ALLOW = {"rdma_sm_inbox_on_ndr": "allow"}


@pytest.fixture(autouse=True)
def beside_no_inventory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def nvidias(host):
    return host.entry("/usr/lib/systemd/system/opensmd.service")


def refusals(host, variables=None):
    plan = make_plan(make_rack({"sm": host}, variables, groups=GROUPS), [SUBJECT])
    codes = [finding.code for finding in plan.findings.get("sm", ())]
    assert bool(codes) != bool(plan.steps)
    return codes


def codes(builders, variables=None):
    found = rack_findings(builders, variables, groups=GROUPS)
    ours = {fault.code for fault in SUBJECT.faults}
    return [(name, each.code, each.severity) for name in found for each in found[name] if each.code in ours]


@pytest.mark.parametrize("rate", [NDR, XDR, "200 Gb/sec (2X NDR)"])
def test_the_distributions_opensm_is_not_started_on_ndr_unless_allowed(rate):
    host = member(1, None, state="INIT", rate=rate)
    assert refusals(host) == ["sm-inbox-on-ndr"]
    assert refusals(host, ALLOW) == refusals(nvidias(host)) == []


def test_one_that_runs_already_is_still_changed_and_is_a_warning():
    hosts = provision({"sm": member(1, rate=NDR)}, ALLOW, groups=GROUPS)
    assert refusals(hosts["sm"], {"rdma_sm_options": {"qos": True}}) == []
    assert codes(hosts) == [("sm", "sm-inbox-on-ndr", "warning")]


def test_every_port_of_its_fabric_crosses_the_switch_on_a_converged_run(monkeypatch):
    monkeypatch.setattr(crossing, "has_crossed", lambda host, port: True)
    hosts = {"sm": run_opensm(member(1), 1), "a": member(2, rate=NDR), "elsewhere": member(3, 9, rate=NDR)}
    assert ("sm", "sm-inbox-on-ndr", "warning") in codes(hosts)
    assert {place.host for place in crossing.ports_to_cross(make_rack(hosts, groups=GROUPS))} == {"sm", "a"}
    nvidias(hosts["sm"])
    assert list(ports_at_risk(make_rack(hosts, groups=GROUPS))) == []


@pytest.mark.parametrize(
    ("partition", "code"),
    [
        ({"full": "ALL_VCAS"}, "partitions-rejected"),
        ({"full": guid(7), "ipoib": {"rate": 800}}, "partition-unjoinable"),
    ],
)
def test_what_only_nvidias_opensm_takes_is_refused_for_any_other(partition, code):
    variables = {"rdma_default_partition": "limited", "rdma_partitions": {"name": "vms", "pkey": "0x10", **partition}}
    assert refusals(member(1, None, state="INIT"), variables) == [code]
    assert refusals(nvidias(member(1, None, state="INIT")), variables) == []


def test_all_vcas_means_the_virtual_ports_and_only_to_nvidias_opensm():
    expected = ExpectedKeys([Rule("vms", 0x10, {"ALL_VCAS": "full"})])
    assert (expected.of(guid(1)), expected.of(guid(1), is_virtual=True)) == (set(), {0x8010})
    host = run_opensm(member(1), 1, partitions="Default=0x7fff: ALL=full;\nvms=0x10: ALL_VCAS=full;\n")
    assert codes({"sm": host}) == [("sm", "partitions-rejected", "error")]
    assert codes({"sm": nvidias(host)}) == []


@pytest.mark.parametrize("options", [{"m_key": 7}, {"m_key": 7, "m_key_per_port": True}])
def test_nvidias_opensm_protects_its_ports_with_no_level_written(options):
    hosts = {"sm": nvidias(run_opensm(member(1, None), 1)), "a": member(2, None)}
    assert "no-subnet-manager" not in {code for _, code, _ in codes(hosts, {"rdma_sm_options": options})}
    open_to_all = {"rdma_sm_options": {**options, "m_key_protection_level": 1}}
    assert ("a", "no-subnet-manager", "error") in codes(hosts, open_to_all)
