"""Which ports cross the fabric when no level is set, and what the report then says."""

import json

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.operations import Change
from ansible_collections.linkup.rdma.plugins.module_utils.devices.port_record import PATH
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers.api import DRIVERS, DriversResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.build import build_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peer_planner import plan_peers
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.record_planner import plan_records
from support.peers import infiniband, probe_result, roce, take_rounds
from support.racks import make_rack
from support.recorded import COMPUTE, STORAGE, host_with, record_after_provision

LOADED = Change("load", "ib_umad", "load ib_umad")
FULL, LIMITED = {"slot": 1}, {"slot": 1, "pkeys": [0x7FFF]}


def crossed_before(*cards, number):
    host = host_with(*cards, number=number)
    return host.text(PATH, record_after_provision(host).replace('"loopback"', '"fabric"'))


def run(hosts, goal="validate", works=lambda *_: True, changed=(), entry=None, **variables):
    """`hosts` holds each host's cards."""
    builders = {f"node{number}": crossed_before(*cards, number=number) for number, cards in enumerate(hosts)}
    rack = make_rack(builders, variables, goal)
    for name, host in rack.hosts.items():
        ports = [
            {"device": port.device, "port": 1, "ready_for_peer": True, "proven": port.pkeys != ["0x7fff"]}
            | (entry(name) if entry else infiniband(*port.pkeys))
            for port in host.survey.ports
        ]
        host.results.append(StepResult("drivers", DRIVERS, DriversResult(), [LOADED] * (name in changed)))
        host.results.append(probe_result(ports))
    return take_rounds(rack, works)


def report_of(rack):
    return build_report(rack, diagnose(rack, Plan()))


def proofs_of(rack):
    return [port.proof for host in report_of(rack).hosts.values() for port in host.ports]


def findings_of(rack):
    found = ((name, each) for name, host in report_of(rack).hosts.items() for each in host.findings)
    return [(name, each.code, each.severity) for name, each in found if each.code not in ("drift", "foreign-sm")]


def without(name):
    return lambda *pair: name not in {place.host for place in pair}


def test_validate_crosses_with_every_port_and_says_so():
    rack = run([[FULL]] * 3)
    assert proofs_of(rack) == ["fabric"] * 3
    assert report_of(rack).summary == "Hosts: 3 ok. Ports proven: 3 of 3. Proof: 3 fabric."


def test_a_wire_that_drops_every_packet_fails_its_port_though_loopback_passes():
    rack = run([[FULL]] * 3, works=without("node1"))
    assert proofs_of(rack) == ["fabric", None, "fabric"]
    assert findings_of(rack) == [("node1", "peer-unreachable", "error")]


@pytest.mark.parametrize(
    ("hosts", "goal", "variables"),
    [(3, "provision", {}), (1, "validate", {}), (3, "validate", {"rdma_probe_level": "quick"})],
)
def test_loopback_is_enough_when_converged_alone_or_asked_for(hosts, goal, variables):
    rack = run([[FULL]] * hosts, goal, **variables)
    assert (proofs_of(rack), findings_of(rack)) == (["loopback"] * hosts, [])
    plan_peers(rack, plan := Plan())
    assert (plan.steps, plan.batches) == ({}, {})


def test_provision_crosses_with_the_port_that_changed_and_one_partner():
    proofs = proofs_of(run([[FULL]] * 5, "provision", changed=["node2"]))
    assert (proofs[2], proofs.count("fabric"), proofs.count("loopback")) == ("fabric", 2, 3)


@pytest.mark.parametrize("bad", ["node0", "node2"])
def test_the_culprit_is_found_whether_it_changed_or_was_only_a_partner(bad):
    rack = run([[FULL]] * 5, "provision", without(bad), changed=["node2"])
    assert findings_of(rack) == [(bad, "peer-unreachable", "error")]


def test_after_a_failure_the_next_provision_crosses_again():
    plan_records(run([[FULL]] * 3, "provision", without("node2"), changed=["node2"]), plan := Plan())
    recorded = {name: step.args.ports[0].proof for name, [step] in plan.steps["record"].items()}
    assert recorded == {"node0": "fabric", "node1": "fabric", "node2": "loopback"}


@pytest.mark.parametrize("goal", ["validate", "provision"])
def test_a_limited_member_is_proven_with_a_full_one_and_has_no_warning(goal):
    rack = run([[FULL], [LIMITED], [LIMITED]], goal)
    assert (proofs_of(rack), findings_of(rack)) == (["fabric"] * 3, [])


def test_limited_members_with_no_full_one_are_not_proven():
    rack = run([[LIMITED]] * 2)
    assert proofs_of(rack) == [None, None]
    assert {each[1:] for each in findings_of(rack)} == {("probe-needs-peer", "warning")}


def test_only_ports_under_one_master_are_paired():
    """Both fabrics have the default prefix and a master at LID 1, and the ports are in different positions."""
    layouts = [(COMPUTE, STORAGE), (STORAGE, COMPUTE), (STORAGE,)]
    hosts = [[{"slot": slot, "master": master} for slot, master in enumerate(masters)] for masters in layouts]
    pairs = []
    rack = run(hosts, works=lambda *pair: pairs.append(pair) is None)
    assert proofs_of(rack) == ["fabric"] * 5
    assert all(len({layouts[int(end.host[4])][int(end.device[5])] for end in pair}) == 1 for pair in pairs)


@pytest.mark.parametrize(("level", "severity"), [(None, "warning"), ("peer", "error")])
def test_roce_networks_that_may_not_be_routed_fail_only_when_the_admin_says_that_they_are(level, severity):
    rack = run([[FULL]] * 2, works=lambda *_: False, entry=roce, rdma_probe_level=level)
    assert (proofs_of(rack), {each[2] for each in findings_of(rack)}) == ([None, None], {severity})


def test_a_routed_roce_port_fails_once_others_show_that_the_networks_are_routed():
    rack = run([[FULL]] * 3, works=without("node1"), entry=roce)
    assert findings_of(rack) == [("node1", "peer-unreachable", "error")]
    assert json.loads(report_of(rack).model_dump_json())["hosts"]["node0"]["ports"][0]["proof"] == "fabric"
