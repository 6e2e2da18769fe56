"""rdma_probe_level: fabric through the real planner, rules and report, with a simulated fabric as the hosts."""

from dataclasses import replace

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.plain import plain
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.api import StreamedPort, StreamResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.faults import step_failed
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.html import html_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.attempt import ROLLOUT
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.host_action import step_result
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.api import Place
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput import rounds as throughput_rounds
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput.plan import plan_test
from support.cabling import on_switch
from support.fat_tree import GBPS, FatTree
from support.hosts import HostBuilder
from support.peers import infiniband, probe_result, take_rounds
from support.racks import make_rack

CODES = ("probe-slow", "uplinks-slow", "speed-not-measured")


def cluster_on(tree, pkeys=None, **variables):
    builders, results, leaves = {}, {}, sorted(set(tree.leaf_of.values()))
    for number, (place, leaf) in enumerate(tree.leaf_of.items()):
        host = builders.setdefault(place.host, HostBuilder())
        host.card(f"0000:4{place.device[-1]}:00.0", driver="mlx5_core")
        host.port(place.device, guid=0x0002C90300000011 + number * 16, lid=number + 2)
        on_switch(host, leaf, number % 32 + 1, port=place.port_name, guid=f"0x0002c90300aa{leaves.index(leaf):04x}")
        entry = {"device": place.device, "port": 1, "ready_for_peer": True}
        results.setdefault(place.host, []).append(entry | infiniband(*(pkeys or {}).get(place.host, ())))
    cluster = make_rack(
        {name: host.stack() for name, host in builders.items()},
        {"rdma_probe_level": "fabric", **variables},
        goal="validate",
        results={name: [probe_result(ports)] for name, ports in results.items()},
    )
    return take_rounds(cluster, lambda *pair: True)


def play(tree, cluster, *, ceiling=184, fails=lambda place, step: False, crashes=lambda host, step: False):
    """As roles/stage/tasks/speed.yml does."""
    ended = set()
    while True:
        plan_test(cluster := replace(cluster), plan := Plan())
        steps = [
            (name, host, step)
            for name, hosts in plan.steps.items()
            if "speed" in name
            for host, (step,) in hosts.items()
        ]
        if not steps or any(
            result.stage == "speed-close" for host in cluster.hosts.values() for result in host.results
        ):
            return cluster
        orders = [(host, *order) for _, host, step in steps for order in step.args.orders.items()]
        pairs = {
            tuple(sorted((Place(host, name[:-2], 1), Place(*order.partner))))
            for host, name, order in orders
            if order.partner
        }
        sent = tree.speeds(sorted(pairs))
        for name, host, step in steps:
            args, ports = step.args, {}
            for port, order in args.orders.items():
                place = Place(host, port[:-2], 1)
                ports[port] = StreamedPort(
                    {"of": list(place)},
                    order.partner,
                    gbps=sent[place] if args.step == "read" else None,
                    latency_us=3.5 if args.step == "ping" else None,
                    ceiling_gbps=ceiling,
                )
                assert order.other in (None, {"of": list(order.partner or ())})
                if place in ended or fails(place, args.step):
                    ended.add(place)
                    ports[port] = StreamedPort(partner=order.partner, failure="it broke")
            value = StreamResult(None if args.step == "close" else "held", ports, args.label)
            result = step_result(name, step.operation, {**plain(value), "changes": []})
            if crashes(host, args.step):
                result = StepResult(name, ROLLOUT, None, findings=[step_failed("timed out")], ending="crashed")
            cluster.hosts[host].results.append(result)


def report_of(tree, cluster=None, **options):
    return examine(play(tree, cluster or cluster_on(tree), **options))


def findings(report):
    found = ((name, each) for name, host in report.hosts.items() for each in host.findings if each.code in CODES)
    return [(name, each.code, each.subject) for name, each in found]


def test_a_healthy_oversubscribed_fabric_has_figures_and_no_finding():
    report = report_of(FatTree([4] * 3, uplinks=2))
    assert (findings(report), report.fabric_test.rounds) == ([], 4)
    speeds = [port.speed for host in report.hosts.values() for port in host.ports]
    assert all(speed.gbps > 0.9 * GBPS and speed.latency_us == speed.similar_latency_us == 3.5 for speed in speeds)
    assert [round(leaf.gbps_per_port / GBPS, 1) for leaf in report.fabric_test.leaves] == [0.5] * 3


def test_a_slow_port_a_slow_host_and_a_slow_leaf_are_told_apart():
    tree = FatTree([3] * 3, uplinks=3, rails=2)
    tree.ports = {
        place: 0.5 for place in tree.leaf_of if place.host == "node0001" or place == ("node0004", "mlx5_1", 1)
    }
    tree.uplinks["leaf02-0"] = 0.3
    report = report_of(tree)
    assert findings(report) == [
        ("node0001", "probe-slow", "host"),
        ("node0004", "probe-slow", "mlx5_1/1"),
        *((f"node000{number}", "uplinks-slow", "mlx5_0/1") for number in (6, 7, 8)),
    ]
    assert any("the cable goes to leaf01-1 port 14" in each.seen for each in report.hosts["node0004"].findings)
    page = html_report(report).partition('id="leaves"')[2].partition("</section>")[0]
    assert [part.count(' slow"') for part in page.split('id="ports"')] == [1, 3]


def test_ports_that_are_all_slow_do_not_excuse_one_another():
    tree = FatTree([2])
    tree.ports = dict.fromkeys(tree.leaf_of, 0.5)
    assert [code for _, code, _ in findings(report_of(tree))] == ["probe-slow"] * 2


@pytest.mark.parametrize(("design", "codes"), [(1, {"uplinks-slow"}), (4, set())])
def test_uplinks_that_are_all_slow_are_compared_with_the_design(design, codes):
    tree = FatTree([4] * 2, uplinks=1)
    report = report_of(tree, cluster_on(tree, rdma_probe_oversubscription=design))
    assert {code for _, code, _ in findings(report)} == codes


@pytest.mark.parametrize("step", ["open", "connect", "read"])
def test_a_port_that_drops_out_is_said_to_be_unmeasured_and_its_partners_are_not_blamed(step):
    report = report_of(FatTree([3] * 2), fails=lambda place, now: (place.host, now) == ("node0002", step))
    assert findings(report) == [("node0002", "speed-not-measured", "mlx5_0/1")]


def test_the_test_ends_and_closes_its_streams_if_every_task_of_a_round_crashes():
    tree = FatTree([2])
    cluster = play(tree, cluster_on(tree), crashes=lambda host, step: step not in ("open", "close"))
    assert [host.results[-1].stage for host in cluster.hosts.values()] == ["speed-close"] * 2
    assert [code for _, code, _ in findings(examine(cluster))] == ["speed-not-measured"] * 2


def test_tenants_stream_only_among_themselves_and_a_limited_member_is_said_to_be_unmeasured():
    tree, keys = FatTree([5]), ["0x8010", "0x8010", "0x8020", "0x8020", "0x0020"]
    cluster = play(tree, cluster_on(tree, {f"node000{number}": ["0x7fff", key] for number, key in enumerate(keys)}))
    ports = (
        port
        for result in cluster.hosts["node0002"].results
        if "speed" in result.stage
        for port in result.value.ports.values()
    )
    assert {port.partner[0] for port in ports if port.partner} == {"node0003"}
    assert findings(examine(cluster)) == [("node0004", "speed-not-measured", "mlx5_0/1")]


@pytest.mark.parametrize(("level", "check_mode"), [("peer", False), ("fabric", True)])
def test_nothing_streams_at_another_level_or_in_check_mode(level, check_mode):
    cluster = replace(cluster_on(FatTree([2]), rdma_probe_level=level), check_mode=check_mode)
    plan_test(cluster, plan := Plan())
    assert (plan.steps, findings(examine(cluster))) == ({}, [])


@pytest.mark.parametrize("rounds", [2, 3, 4])
def test_a_port_that_breaks_under_load_is_not_excused_by_its_earlier_rounds(rounds):
    reads = []

    def fails(place, step):
        reads.extend([step] * ((place.host, step) == ("node0002", "read")))
        return place.host == "node0002" and len(reads) == rounds

    assert findings(report_of(FatTree([4] * 2), fails=fails)) == [("node0002", "speed-not-measured", "mlx5_0/1")]


def test_a_leaf_whose_streams_all_break_on_the_uplinks_is_not_excused_by_the_local_round():
    tree = FatTree([2] * 4)
    cluster, cut_off = play(tree, cluster_on(tree)), {"node0000", "node0001"}
    for name, host in cluster.hosts.items():
        for ports in (result.value.ports for result in host.results if result.stage == "speed-read"):
            for key, port in ports.items():
                if len({name, port.partner[0]} & cut_off) == 1:
                    ports[key] = port._replace(gbps=None, failure="a transfer ran out of retries")
    assert findings(examine(replace(cluster))) == [(name, "speed-not-measured", "mlx5_0/1") for name in sorted(cut_off)]


def test_a_slow_leaf_with_too_few_partners_for_its_retry_does_not_pass(monkeypatch):
    monkeypatch.setattr(throughput_rounds, "_leaf_retries", lambda *_: [])
    tree = FatTree([3] * 4, uplinks=3)
    tree.uplinks["leaf03-0"] = 0.3
    assert findings(report_of(tree)) == [
        (f"node{number:04}", "speed-not-measured", "mlx5_0/1") for number in (9, 10, 11)
    ]
