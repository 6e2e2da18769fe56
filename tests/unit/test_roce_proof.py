"""The RoCE proof: which GID and ToS it uses, who is paired with whom, and who is blamed for each fault of a path."""

import ipaddress
import os
import shutil
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import Output, run
from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding, InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.devices.ports import Port
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe import paths
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.addressing import Gid, choose_roce_gid
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.api import (
    OTHER_END,
    PROBE_PEER,
    THIS_END,
    Echo,
    LinkResult,
    PeerResult,
)
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.datagrams import read_dscp
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.targets import Target, as_configured
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe import peer_rules
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.pairing import Place
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peer_planner import plan_peers
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peers import ROUNDS, peer_tests, stage
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.plan import plan_probes
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.rails import probed_network
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.results import proofs
from support.peers import NO_ANSWER, probe_result, roce
from support.racks import make_rack
from support.roce import SLOTS, roce_host

CLEAN = Echo(200, 0, 26, [26], 26, [26])
PASS = {"proven": True, "echo": CLEAN}
ON_3, ON_0 = {"prio3": 300, "prio0": 0}, {"prio3": 0, "prio0": 300}


def gid(slot, address, is_v2=True):
    return Gid(slot, ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}").packed, is_v2)


TABLE = [gid(0, "fe80::1"), gid(2, "10.1.0.5"), gid(4, "10.7.0.5", False), gid(5, "10.7.0.5"), gid(7, "fd00::5")]


@pytest.mark.parametrize(
    ("network", "addresses", "slot"),
    [
        (None, [], 2),
        (None, ["10.7.0.5"], 5),
        (None, ["10.9.0.5", "fd00::5", "10.7.0.5"], 7),
        (None, ["10.9.0.5"], 2),
        ("10.1.0.0/24", ["10.7.0.5"], 2),
        ("10.0.0.0/8", ["10.7.0.5"], 5),
    ],
)
def test_the_gid_is_that_of_the_first_configured_address(network, addresses, slot):
    assert choose_roce_gid(iter(TABLE), network, addresses).slot == slot


@pytest.mark.parametrize(("addresses", "tos"), [(["10.1.0"], None), ([], 256)])
def test_bad_options_are_named(addresses, tos):
    with pytest.raises(InvalidValue, match=r"addresses: |traffic_class: "):
        as_configured([Target(Port("mlx5_0", 1, 1), None)], addresses, tos)


def test_the_dscp_is_read_from_either_header():
    assert read_dscp(bytes(20) + b"\x45\x6a" + bytes(18), is_ipv4=True) == 26
    assert read_dscp(b"\x66\xa1\x23\x45" + bytes(36), is_ipv4=False) == 26


def test_the_counters_of_both_drivers_are_read():
    text = "     rx_prio3_packets: 7\n     rx_prio3_pause_duration: 9\n     tx_prio_0_packets: 8\n     rx_packets: 1\n"
    assert paths.parse_priority_counters(text) == {"rx_prio3_packets": 7, "tx_prio0_packets": 8}


@pytest.mark.skipif("LINKUP_FIELD_DATA" not in os.environ, reason="needs the captures of real cards")
def test_a_real_cards_counters_are_read():
    text = Path(os.environ["LINKUP_FIELD_DATA"], "gpu-hosts/cx5-dcb-ethtool.txt").read_text()
    counters = paths.parse_priority_counters(text)
    assert (counters["tx_prio3_packets"], counters["rx_prio3_pause"]) == (29916560, 696)


@pytest.mark.parametrize(("answer", "is_fault"), [("02:01", False), ("02:02", True), ("0a:0a", False), ("", False)])
def test_only_another_card_of_the_same_host_is_a_wrong_rail(monkeypatch, answer, is_fault):
    monkeypatch.setattr(paths, "run", lambda _: Output(0, f"10.1.0.6 lladdr {answer} STALE" if answer else "", ""))
    assert bool(paths.wrong_rail("rail0", "10.1.0.6", "eth1", {"eth1": "02:01", "eth2": "02:02"})) == is_fault


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("ip"), reason="needs root and ip, for a network namespace")
@pytest.mark.parametrize(
    ("routes", "other", "is_fault"),
    [
        ([], "10.20.0.9", False),
        ([], "10.10.0.1", True),
        (["route add default via 192.0.2.1"], "10.10.0.1", True),
        (["route add default via 10.20.0.254 table 7"], "10.10.0.1", True),
        (["route add default via 10.20.0.254 table 7", "rule add from 10.20.0.2 table 7"], "10.10.0.1", False),
    ],
)
def test_the_real_kernel_says_whether_the_rail_has_a_route(monkeypatch, routes, other, is_fault):
    """Each command gets a new, private network namespace with one rail and a management interface."""
    links = ["link add rail0 up type veth peer name mgmt", "link set mgmt up"]
    addresses = ["address add 10.20.0.2/24 dev rail0", "address add 192.0.2.2/24 dev mgmt"]
    set_up = "".join(f"ip {line} && " for line in (*links, *addresses, *routes))
    monkeypatch.setattr(paths, "run", lambda argv: run(("unshare", "--net", "sh", "-c", f'{set_up}"$@"', "sh", *argv)))
    assert bool(paths.no_route("rail0", "10.20.0.2", other)) == is_fault


def cluster_of(hosts, rails=1, address="10.1.0.{host}{rail}", mtus=None, **entry):
    """Each host has passed loopback. `mtus` gives, by host, its RoCE MTU and the MTU in its inventory."""
    builders, variables, results = {}, {}, {}
    for number in range(1, hosts + 1):
        name, (mtu, stated) = f"node{number}", (mtus or {}).get(number, (1024, None))
        own = [ipaddress.ip_interface(address.format(host=number, rail=rail) + "/24") for rail in range(rails)]
        entries = [
            {"match": {"pci": SLOTS[rail]}, "address": str(ip), "mtu": stated}
            | ({"gateway": str(ip.network[254])} if entry.get("routed") else {})
            for rail, ip in enumerate(own)
        ]
        builders[name], variables[name] = roce_host(rails, number=number), {"rdma_roce": entries}
        ports = [
            {"device": f"mlx5_{rail}", "port": 1, "ready_for_peer": True, **roce(str(ip.network), mtu)}
            for rail, ip in enumerate(own)
        ]
        results[name] = [probe_result(ports)]
    return make_rack(builders, {"rdma_roce_qos": "lossless"}, "validate", results, host_variables=variables)


def cross(cluster, exchange=lambda *_: PASS, counters=lambda _: {}):
    """`exchange` gives the caller's result for a pair, and `counters` how far those of a port rose in a test."""
    for number in ROUNDS:
        for steps in (["offer"], ["answer"], ["exchange", "close"]):
            plan_peers(cluster, plan := Plan())
            for kind in steps:
                for host, (step,) in plan.steps.get(stage(kind, number), {}).items():
                    links, rises = [], {}
                    for device, port, partner, partition, _ in step.args.links:
                        place = Place(host, device, port)
                        more = exchange(place, Place(*partner)) if kind == "exchange" else {"end": {}}
                        links.append(LinkResult(device, port, partner, partition, **more))
                        rises[place.port_name] = {
                            name: 50 + count * (len(steps) - 1) for name, count in counters(place).items()
                        }
                    result = StepResult(stage(kind, number), PROBE_PEER, PeerResult("held", links, rises))
                    cluster.hosts[host].results.append(result)
    return cluster


def found(cluster):
    findings = (*peer_rules.failed_pairs(cluster), *peer_rules.differing_mtus(cluster))
    return {(host, each.code, each.severity) for host, each in findings}


def with_node2(result):
    return lambda *pair: result if "node2" in (pair[0].host, pair[1].host) else PASS


def packets(tx=ON_3, rx=ON_3):
    return {f"{way}_{prio}_packets": count for way, each in (("tx", tx), ("rx", rx)) for prio, count in each.items()}


def test_every_step_is_given_the_addresses_and_the_tos():
    cluster = cluster_of(2, rails=2)
    plan_probes(cluster, plan := Plan())
    plan_peers(cluster, plan)
    steps = [plan.steps[name]["node1"][0].args for name in ("prove", "offer-1")]
    assert [(each.addresses, each.traffic_class) for each in steps] == [(["10.1.0.10/24", "10.1.0.11/24"], 106)] * 2
    host = cluster.hosts["node1"]
    assert probed_network(host, host.survey.ports[0]) == "10.1.0.0/24"


def test_a_clean_path_has_no_finding():
    cluster = cross(cluster_of(4), counters=lambda _: packets())
    assert (found(cluster), {each.proof for each in proofs(cluster).values()}) == (set(), {"fabric"})


@pytest.mark.parametrize("echo", [CLEAN._replace(seen_there=[0]), CLEAN._replace(seen_here=[0, 26])])
def test_a_rewritten_dscp_is_found_on_the_one_port_behind_that_switch_port(echo):
    cluster = cross(cluster_of(4), with_node2({"proven": True, "echo": echo}))
    assert found(cluster) == {("node2", "roce-dscp-rewritten", "error")}
    assert [host for (host, _), each in proofs(cluster).items() if not each.proven] == ["node2"]


def test_without_a_tos_any_dscp_may_arrive():
    assert found(cross(cluster_of(2), lambda *_: {"proven": True, "echo": Echo(200, 0, 0, [8], 0, [8])})) == set()


@pytest.mark.parametrize(
    ("wrong", "echo", "code"),
    [
        ({"tx": ON_0}, CLEAN, "roce-wrong-priority"),
        ({"rx": ON_0}, CLEAN, "roce-wrong-priority"),
        ({"rx": ON_0}, None, "roce-dscp-rewritten"),
    ],
)
def test_the_counters_show_a_wrong_priority(wrong, echo, code):
    cluster = cross(
        cluster_of(4),
        lambda *_: {"proven": True, "echo": echo},
        lambda place: packets(**wrong if place.host == "node2" else {}),
    )
    assert found(cluster) == {("node2", code, "error")}


@pytest.mark.parametrize(("lost", "findings"), [(1, set()), (2, {("node1", "roce-packet-loss", "warning")})])
def test_light_loss_is_a_warning(lost, findings):
    cluster = cross(cluster_of(2), lambda *_: {"proven": True, "echo": CLEAN._replace(lost=lost)})
    assert (found(cluster), {each.proof for each in proofs(cluster).values()}) == (findings, {"fabric"})


@pytest.mark.parametrize(("discards", "place"), [(0, "switch ports on this path"), (9, "switch port of node2")])
def test_heavy_loss_names_the_switch_or_the_card_that_dropped(discards, place):
    echo = CLEAN._replace(lost=40)
    counters = {"rx_prio3_discards": discards, "tx_prio3_pause": 5}
    cluster = cross(
        cluster_of(4),
        with_node2({"failure": paths.packet_loss(echo), "echo": echo}),
        lambda port: counters if port.host == "node2" else {},
    )
    ((host, finding),) = peer_rules.failed_pairs(cluster)
    assert (host, finding.code, finding.severity, place in finding.fix) == ("node2", "roce-packet-loss", "error", True)


@pytest.mark.parametrize(
    ("code", "blames", "host", "other"),
    [("roce-wrong-rail", OTHER_END, "node2", "node1"), ("roce-no-route", THIS_END, "node1", "node2")],
)
def test_a_fault_of_one_host_is_an_error_only_there(code, blames, host, other):
    cluster = cross(cluster_of(2), lambda *_: {"failure": Finding(code, "", "seen", "wanted", "fix"), "blames": blames})
    assert found(cluster) == {(host, code, "error"), (other, "peer-not-found", "warning")}


def test_rails_with_gateways_are_proven_across_rails_in_one_round():
    cluster = cross(cluster_of(4, rails=2, address="10.{rail}.0.{host}", routed=True))
    assert [test.caller.device != test.callee.device for test in peer_tests(cluster, 1)] == [True] * 4
    assert (found(cluster), list(peer_tests(cluster, 2))) == (set(), [])


def test_rails_without_gateways_stay_on_their_own():
    cluster = cross(cluster_of(4, rails=2, address="10.{rail}.0.{host}"))
    assert {test.caller.device == test.callee.device for test in peer_tests(cluster, 1)} == {True}


def test_switches_that_do_not_route_between_rails_get_a_warning():
    def own_rail_only(caller, callee):
        return PASS if caller.device == callee.device else {"failure": NO_ANSWER}

    cluster = cross(cluster_of(4, rails=2, address="10.{rail}.0.{host}", routed=True), own_rail_only)
    assert {each[1:] for each in found(cluster)} == {("roce-no-route", "warning")}
    assert {each.proof for each in proofs(cluster).values()} == {"fabric"}


@pytest.mark.parametrize(("routed", "severity"), [(True, "error"), (False, "warning")])
def test_a_gateway_says_that_the_networks_are_meant_to_be_routed(routed, severity):
    cluster = cross(cluster_of(2, address="10.{host}.0.1", routed=routed), lambda *_: {"failure": NO_ANSWER})
    assert {each[1:] for each in found(cluster)} == {("peer-unreachable", severity)}


@pytest.mark.parametrize(
    ("mtus", "blamed"),
    [
        ({1: (4096, 9000), 2: (1024, 9000), 3: (1024, 9000)}, {"node2", "node3"}),
        ({1: (4096, 4200), 2: (1024, None), 3: (1024, None)}, {"node2", "node3"}),
        ({1: (4096, None), 2: (1024, None), 3: (1024, None)}, {"node1"}),
    ],
)
def test_an_mtu_finding_blames_the_ports_that_differ_from_the_inventory(mtus, blamed):
    assert found(cross(cluster_of(3, mtus=mtus))) == {(host, "mtu-mismatch", "error") for host in blamed}
