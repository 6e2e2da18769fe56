"""Pairing and blame: the real planner and rules, over a fabric that is a function."""

import functools
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Cluster
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe import peer_rules
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.pairing import Place
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peers import ROUNDS, peer_tests
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.results import proofs
from support.hosts import HostBuilder
from support.peers import NO_ANSWER, infiniband, probe_result, roce, take_rounds
from support.racks import make_rack


@functools.cache
def host_with(rails):
    builder = HostBuilder()
    for rail in range(rails):
        builder.card(f"0000:4{rail}:00.0", driver="mlx5_core").port(f"mlx5_{rail}", guid=0x0002C90300000011 + rail)
    return make_rack({"any": builder}, {"rdma_probe_level": "peer"}).hosts["any"]


def place(host, rail=0):
    return Place(f"node{host}", f"mlx5_{rail}", 1)


def cross(hosts, works=lambda *_: True, failure=NO_ANSWER):
    """`hosts` holds each host's ports, and `works` says whether a pair passes."""
    rack = Cluster(None, {})
    for number, ports in enumerate(hosts):
        common = {"port": 1, "proven": True, "ready_for_peer": True}
        entries = [{"device": f"mlx5_{rail}", **common, **port} for rail, port in enumerate(ports)]
        results = [probe_result(entries)]
        rack.hosts[f"node{number}"] = replace(host_with(len(ports)), name=f"node{number}", results=results)
    return take_rounds(rack, works, failure)


def found(rack):
    return {(host, each.subject, each.code, each.severity) for host, each in peer_rules.failed_pairs(rack)}


def error_on(*places):
    return {(each.host, each.port_name, "peer-unreachable", "error") for each in places}


def alone(*places):
    return {(each.host, each.port_name, "peer-not-found", "warning") for each in places}


def unproven(rack):
    return {key for key, proof in proofs(rack).items() if not proof.proven}


def rounds(rack):
    return [tests for number in ROUNDS if (tests := list(peer_tests(rack, number)))]


@settings(max_examples=20)
@given(st.integers(2, 40), st.integers(1, 4))
def test_a_sound_rack_of_any_size_is_proven_in_one_round(size, rails):
    rack = cross([[infiniband()] * rails] * size)
    (tests,) = rounds(rack)
    assert len(tests) == (size + 1) // 2 * rails
    assert all(test.caller.host != test.callee.host for test in tests)
    assert (found(rack), unproven(rack)) == (set(), set())


@settings(max_examples=50)
@given(st.integers(3, 24), st.integers(1, 3), st.sampled_from([infiniband(), roce()]), st.data())
def test_one_bad_port_is_blamed_alone(size, rails, port, data):
    bad = place(data.draw(st.integers(0, size - 1)), data.draw(st.integers(0, rails - 1)))
    rack = cross([[port] * rails] * size, lambda *pair: bad not in pair)
    assert found(rack) == error_on(bad)
    assert unproven(rack) == {(bad.host, bad.port_name)}


@settings(max_examples=50)
@given(st.integers(8, 40), st.data())
def test_several_bad_ports_are_blamed_and_no_other(size, data):
    bad = set(map(place, data.draw(st.sets(st.integers(0, size - 1), max_size=size // 2 - 1))))
    assert found(cross([[infiniband()]] * size, lambda *pair: bad.isdisjoint(pair))) == error_on(*bad)


@settings(max_examples=50)
@given(st.integers(2, 5), st.integers(1, 20), st.data())
def test_limited_members_are_paired_with_full_ones_and_one_bad_port_is_still_alone(full, limited, data):
    keys = data.draw(st.permutations(["0x8010"] * full + ["0x0010"] * limited))
    bad = place(data.draw(st.integers(0, len(keys) - 1)))
    rack = cross([[infiniband("0x7fff", key)] for key in keys], lambda *pair: bad not in pair)
    for test in (test for tests in rounds(rack) for test in tests):
        assert test.partition == "0x0010"
        assert "0x8010" in {keys[int(end.host[4:])] for end in (test.caller, test.callee)}
    assert found(rack) == error_on(bad)
    assert unproven(rack) == {(bad.host, bad.port_name)}


def test_a_large_rack_takes_no_more_rounds():
    rack = cross([[infiniband()]] * 1000, lambda *pair: place(500) not in pair)
    assert [len(tests) for tests in rounds(rack)] == [500, 2]
    assert found(rack) == error_on(place(500))


def test_the_only_full_member_is_blamed_and_not_all_who_depend_on_it():
    rack = cross([[infiniband("0xffff")], *[[infiniband("0x7fff")]] * 3], lambda *pair: place(0) not in pair)
    assert found(rack) == error_on(place(0)) | alone(place(1), place(2), place(3))


def test_of_two_hosts_either_may_be_the_cause():
    rack = cross([[roce()]] * 2, lambda *_: False)
    assert found(rack) == error_on(place(0), place(1))
    assert all("either end" in finding.seen for _, finding in peer_rules.failed_pairs(rack))


@settings(max_examples=20)
@given(st.integers(2, 20))
def test_a_dead_switch_fails_every_port(size):
    assert found(cross([[infiniband()]] * size, lambda *_: False)) == error_on(*map(place, range(size)))


def test_one_bad_path_between_sound_ports_is_a_warning():
    rack = cross([[infiniband()]] * 4, lambda *pair: set(pair) != {place(0), place(3)})
    assert (found(rack), unproven(rack)) == ({("node0", "mlx5_0/1", "peer-unreachable", "warning")}, set())


def test_wrong_bytes_leave_both_ends_unproven_though_they_pass_with_others():
    wrong_bytes = NO_ANSWER._replace(code="data-corrupted")
    rack = cross([[infiniband()]] * 4, lambda *pair: set(pair) != {place(0), place(3)}, wrong_bytes)
    assert found(rack) == {(host, "mlx5_0/1", "data-corrupted", "error") for host in ("node0", "node3")}
    assert unproven(rack) == {("node0", "mlx5_0/1"), ("node3", "mlx5_0/1")}


def test_ports_that_may_not_talk_are_never_paired():
    hosts = [
        [infiniband("0x7fff", "0x8010")],
        [infiniband("0x7fff", "0x8020")],
        [infiniband("0x8010", prefix="fec0::")],
        [roce()],
        [{"transport": "iWARP", "mtu": 1024}],
        [{"transport": "iWARP", "mtu": 1024}],
    ]
    rack = cross(hosts)
    assert (rounds(rack), found(rack)) == ([], alone(*map(place, range(6))))
    assert len(unproven(rack)) == 6


def test_roce_ports_stay_in_their_network_unless_each_is_alone_in_its_own():
    networks = ["192.0.2.0/25", "192.0.2.0/25", "192.0.2.128/25", "192.0.2.128/25", "10.0.0.0/31", "10.0.0.2/31"]
    (tests,) = rounds(cross([[roce(network)] for network in networks]))
    assert [(test.caller, test.callee) for test in tests] == [(place(n), place(n + 1)) for n in (0, 2, 4)]


def test_the_odd_mtu_of_a_network_is_named():
    def named(*ports):
        return [(host, each.code) for host, each in peer_rules.differing_mtus(cross([[port] for port in ports]))]

    assert named(roce(), roce(mtu=4096), roce()) == [("node1", "mtu-mismatch")]
    assert named(roce(), roce(), *[roce("10.0.0.0/8", 4096)] * 2) == []
    assert named(infiniband(), infiniband() | {"mtu": 2048}) == []
