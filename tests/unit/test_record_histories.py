"""What the record holds after runs that were partial or met a fault, and whether the next fault is still seen."""

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import WARNING, Finding
from ansible_collections.linkup.rdma.plugins.module_utils.devices.port_record import PATH, Record
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import cluster_of, examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.redaction import Redactor
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import from_capture, to_capture
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.collected import Collected
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.crossing import ports_to_cross
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.record_planner import plan_records
from support.peers import infiniband, probe_result, roce, take_rounds
from support.racks import findings_of, make_rack
from support.recorded import COMPUTE, STORAGE, doctors_report, host_with, probes_faults, since

ONE, TWO = {"slot": 1}, {"slot": 2}
LIMITED, DOWN, SLOW = {"pkeys": [0x7FFF]}, {"state": "DOWN"}, {"rate": "100 Gb/sec (2X HDR)"}
STANDBY = {"master": COMPUTE + 0x100}


def errors(findings):
    return [(each.code, each.subject) for each in findings if each.severity == "error"]


def probed(builders, goal="provision", works=lambda *_: True, **variables):
    """The rack after a probe that answers as the module does: a limited member may not talk to itself."""
    rack = make_rack({f"node{number}": builder for number, builder in enumerate(builders)}, variables, goal)
    for host in rack.hosts.values():
        ports, findings = [], []
        for port, _, _ in host.wanted_ports:
            entry = {"device": port.device, "port": 1, "proven": port.pkeys != ["0x7fff"], **infiniband(*port.pkeys)}
            if host.settings.probe_level != "quick":
                entry["ready_for_peer"] = True
            elif not entry["proven"]:
                findings.append(Finding("probe-needs-peer", port.name, "limited", "bytes", "add a peer", WARNING))
            ports.append(entry)
        host.results.append(probe_result(ports, findings))
    return take_rounds(rack, works)


def record_of(rack):
    plan_records(rack, plan := Plan())
    [step] = plan.steps["record"]["node0"]
    return Record(step.args.ports).text()


def all_say(host):
    by_playbook = errors(findings_of(host))
    assert errors(doctors_report(host).findings) == errors(probes_faults(host)) == by_playbook
    return by_playbook


@pytest.mark.parametrize(("keys", "level"), [(LIMITED, None), (LIMITED, "quick"), (LIMITED, "peer"), ({}, "peer")])
@pytest.mark.parametrize(
    ("cards", "error"),
    [
        ([ONE], ("port-not-found", "0000:42:00.0")),
        ([ONE, TWO | DOWN], ("link-polling", "mlx5_1/1")),
        ([ONE, TWO | SLOW], ("link-degraded", "mlx5_1/1")),
    ],
)
def test_a_port_that_only_lacked_a_peer_must_go_on_working(keys, level, cards, error):
    record = record_of(probed([host_with(ONE | keys, TWO | keys)], rdma_probe_level=level))
    assert all_say(host_with(*cards).text(PATH, record)) == [error]


def test_a_dead_wire_does_not_become_a_spare_when_it_is_pulled():
    hosts = [host_with(ONE, TWO, number=number) for number in range(3)]
    record = record_of(probed(hosts, works=lambda *pair: ("node0", "mlx5_1", 1) not in pair))
    assert all_say(host_with(ONE, TWO | DOWN).text(PATH, record)) == [("link-polling", "mlx5_1/1")]


def test_a_run_without_its_peer_leaves_the_record_of_a_limited_member_as_it_is():
    record = record_of(probed([host_with(ONE | LIMITED), host_with(ONE, number=1)]))
    assert record_of(probed([host_with(ONE | LIMITED).text(PATH, record)])) == record


def test_the_host_learns_of_a_min_rate_that_its_link_does_not_reach():
    host = since(since(host_with(ONE), host_with(ONE)), host_with(ONE), rdma_ports=[{"min_rate": 400}])
    assert errors(doctors_report(host).findings) == errors(probes_faults(host)) == [("link-degraded", "mlx5_0/1")]
    assert all_say(since(host, host_with(ONE))) == []


def test_the_fix_of_a_lost_card_spares_the_card_that_now_has_its_address():
    host = since(host_with(ONE, TWO), host_with(ONE | {"serial": 2}))
    [finding] = findings_of(host)
    entry = yaml.safe_load(finding.fix.partition("add ")[2].partition(" to rdma_ports")[0])
    [after] = make_rack({"node0": host}, {"rdma_ports": [entry]}).hosts.values()
    assert (after.recorded.missing, [each.port.name for each in after.wanted_ports]) == ([], ["mlx5_0/1"])


@pytest.mark.parametrize("change", [STANDBY, {"prefix": "fec0"}])
@pytest.mark.parametrize("meanwhile", [[], [TWO | DOWN]])
def test_a_repaired_port_is_not_miswired_because_its_fabric_changed_meanwhile(change, meanwhile):
    broken = since(host_with(ONE, TWO), host_with(ONE | change, *meanwhile))
    assert all_say(since(broken, host_with(ONE | change, TWO | change))) == []


def test_a_master_that_was_silent_once_is_not_forgotten():
    silent = since(host_with(ONE, TWO | {"master": STORAGE}), host_with(ONE | {"master": None}, TWO | {"master": None}))
    crossed = since(silent, host_with(ONE | {"master": STORAGE}, TWO))
    assert [each.code for each in findings_of(crossed)] == ["wrong-fabric"] * 2


@pytest.mark.parametrize("has_record", [False, True])
def test_a_dead_wire_fails_though_it_hides_which_of_two_fabrics_it_is_on(has_record):
    """It drops sminfo too, and both fabrics have the default prefix and a master at LID 1."""
    storage = TWO | {"master": STORAGE}
    if has_record:
        dead = since(host_with(storage), host_with(TWO | {"master": None}))
    else:
        dead = host_with(ONE, TWO | {"master": None})
    wire = ("node0", "mlx5_0" if has_record else "mlx5_1", 1)
    others = [host_with(ONE, storage, number=number) for number in (1, 2)]
    pairs = []
    rack = probed([dead, *others], "validate", lambda *pair: pairs.append(pair) or wire not in pair)
    found = diagnose(rack, Plan())
    assert [errors(found[name]) for name in found] == [[("peer-unreachable", f"{wire[1]}/1")], [], []]
    assert {end.device for pair in pairs if wire in pair for end in pair if end != wire} == {"mlx5_1"}


@pytest.mark.parametrize(
    ("change", "crosses"),
    [({}, False), (STANDBY, True), ({"rate": "400 Gb/sec (4X NDR)"}, True), ({"state": "INIT"}, True)],
)
def test_provision_crosses_again_with_a_link_that_changed_between_two_runs(change, crosses):
    record = record_of(probed([host_with(ONE), host_with(ONE, number=1)]))
    assert bool(ports_to_cross(make_rack({"node0": host_with(ONE | change).text(PATH, record)}))) == crosses


def test_routed_roce_ports_that_have_crossed_fail_on_a_dead_wire_in_every_later_run():
    def run(record, works, absent=()):
        host = host_with(ONE).text(PATH, record) if record else host_with(ONE)
        builders = {"node0": host, "node1": host_with(ONE, number=1), **dict.fromkeys(absent)}
        rack = make_rack(builders)
        for name, each in rack.hosts.items():
            entry = {"device": "mlx5_0", "port": 1, "proven": True, "ready_for_peer": True, **roce(name)}
            each.results.append(probe_result([entry]))
        return take_rounds(rack, lambda *_: works)

    record = record_of(run(None, works=True))
    # The peer that it crossed with may be one that --limit left out.
    assert errors(diagnose(run(record, works=False, absent=["node2"]), Plan())["node0"]) == []
    for _ in range(3):
        rack = run(record, works=False)
        assert errors(diagnose(rack, Plan())["node0"]) == [("peer-unreachable", "mlx5_0/1")]
        record = record_of(rack)


def test_a_redacted_capture_still_shows_a_lost_card_a_slow_link_and_crossed_cables():
    before = host_with(ONE, TWO | {"master": STORAGE}, {"slot": 3}, {"slot": 4})
    host = since(before, host_with(ONE | {"master": STORAGE}, TWO, {"slot": 3} | SLOW))
    capture, redactor = to_capture(Collected("node01", host.evidence())), Redactor()
    redactor.study(capture)
    [report] = examine(cluster_of([from_capture(redactor.redact(capture))])).hosts.values()
    assert errors(report.findings) == errors(doctors_report(host).findings)
    assert {code for code, _ in errors(report.findings)} == {"port-not-found", "wrong-fabric", "link-degraded"}
