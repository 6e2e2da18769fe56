"""The probe's choices and judgements that need no card."""

import errno
import ipaddress
import resource

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.devices import memlock
from ansible_collections.linkup.rdma.plugins.module_utils.devices.pcie import PcieLink
from ansible_collections.linkup.rdma.plugins.module_utils.devices.ports import Port
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe import ceiling, counters, failures
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.addressing import (
    Gid,
    choose_pkey,
    choose_roce_gid,
)
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.targets import Target
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe import rules
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peer_planner import plan_peers
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.plan import plan_probes
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.results import proofs
from support.hosts import HostBuilder, healthy
from support.peers import probe_result
from support.racks import make_rack


def gid_table(text):
    entries = (entry.split("=") for entry in text.split())
    return [Gid(slot, ipaddress.IPv6Address(gid).packed, kind == "v2") for slot, (kind, gid) in enumerate(entries)]


def refusal_of(function, *arguments):
    with pytest.raises(Refusal) as raised:
        function(*arguments)
    return raised.value.finding


@pytest.mark.parametrize(
    ("table", "slot"),
    [
        ("v1=fe80::1 v2=fe80::1 v1=::ffff:192.0.2.1 v2=::ffff:192.0.2.1", 3),
        ("v1=fe80::1 v2=fe80::1 v1=2001:db8::1 v2=2001:db8::1 v1=::ffff:192.0.2.1 v2=::ffff:192.0.2.1", 5),
        ("v2=fe80::1 v2=::ffff:169.254.0.9 v2=2001:db8::1", 2),
        ("v1=fe80::1", 0),
    ],
)
def test_the_gid_is_v2_and_routable_wherever_it_sits(table, slot):
    assert choose_roce_gid(gid_table(table)).slot == slot


@pytest.mark.parametrize(("network", "slot"), [("198.51.100.0/24", 2), ("2001:db8::/32", 3), ("192.0.2.0/31", 0)])
def test_a_network_chooses_among_several_addresses(network, slot):
    table = gid_table("v2=::ffff:192.0.2.1 v1=::ffff:198.51.100.7 v2=::ffff:198.51.100.7 v2=2001:db8::1")
    assert choose_roce_gid(table, network).slot == slot
    assert refusal_of(choose_roce_gid, table, "203.0.113.0/24").code == "roce-gid-unusable"


@pytest.mark.parametrize("table", ["", "v1=fe80::1 v2=fe80::1", "v2=fe80::1 v2=::ffff:169.254.0.9"])
def test_link_local_gids_are_unusable(table):
    assert refusal_of(choose_roce_gid, gid_table(table)).code == "roce-gid-unusable"


@pytest.mark.parametrize(
    ("table", "partition", "index"),
    [
        ([0xFFFF, 0x8010], None, 0),
        ([0x7FFF, 0x8000, 0x0020, 0x8010], None, 3),
        ([0xFFFF, 0x0010], 0x0010, 1),
        ([0x0010, 0, 0x8010], 0x0010, 2),
        ([0x8010, 0x7FFF], 0xFFFF, 1),
    ],
)
def test_the_pkey_is_that_of_a_full_member_where_there_is_one(table, partition, index):
    assert choose_pkey(table, partition) == (index, table[index])


@pytest.mark.parametrize(
    ("table", "partition", "code"),
    [([0x7FFF, 0x0010], None, "probe-needs-peer"), ([0, 0x8000], None, "pkey-missing"), ([0xFFFF], 1, "pkey-missing")],
)
def test_a_table_without_a_usable_pkey(table, partition, code):
    assert refusal_of(choose_pkey, table, partition).code == code


@pytest.mark.parametrize(
    ("status", "code", "words"),
    [
        (9, "userspace-mismatch", "rejected the request as invalid"),
        (10, "probe-failed", "refused access"),
        (12, "probe-failed", "never answered"),
        (99, "probe-failed", "unusual error"),
    ],
)
def test_a_status_is_put_into_words(status, code, words):
    finding = failures.transfer_failed("WRITE of 1 byte", failures.bad_status(status, 0x8A)).finding
    assert finding.code == code
    assert f"status {status}, vendor error 0x8a" in finding.seen
    assert words in finding.seen


@pytest.mark.parametrize(
    ("user", "limit", "code"),
    [(1000, 65536, "memlock-low"), (1000, resource.RLIM_INFINITY, "probe-failed"), (0, 65536, "probe-failed")],
)
def test_a_lack_of_memory_is_laid_on_memlock_only_where_that_binds(monkeypatch, user, limit, code):
    monkeypatch.setattr("os.geteuid", lambda: user)
    monkeypatch.setattr("resource.getrlimit", lambda _: (limit, limit))
    assert failures.call_failed("ibv_reg_mr", errno.ENOMEM).finding.code == code


@pytest.mark.parametrize(("user", "groups", "kib"), [("nobody", [], 64), ("ann", ["hpc"], 512), ("bob", ["hpc"], 128)])
def test_a_users_memlock_line_beats_a_groups_and_that_everyones(user, groups, kib):
    text = "bob - memlock 128\n@hpc - memlock 512\n* - memlock 64\n"
    evidence = HostBuilder().text("/etc/security/limits.conf", text).evidence()
    assert memlock.read_memlock(evidence, user, groups).login == kib * 1024


def target(rate, speed, width, card="0000:41:00.0"):
    port = Port("mlx5_0", 1, 1, card=card, link_layer="InfiniBand", rate_gbps=rate)
    return Target(port, None, pcie=PcieLink(speed, width))


@pytest.mark.parametrize(
    ("port", "busy", "gbps", "words"),
    [
        (target(200, 16, 16), 1, 184, "link of 200"),
        (target(200, 8, 16), 1, 107, "PCIe at 8 GT/s x16"),
        (target(200, 16, 16), 2, 107, "shared by 2 ports"),
        (target(40, 8, 8), 1, 29, "link of 40"),
        (target(56, 5, 8), 1, 27, "PCIe at 5 GT/s x8"),
        (target(100, None, None), 1, 92, "link of 100"),
    ],
)
def test_the_ceiling_is_the_lower_of_link_and_slot(port, busy, gbps, words):
    found = ceiling.ceiling_of(port, [port] * busy + [target(200, 16, 16, card="0000:81:00.0")])
    assert round(found.gbps) == gbps
    assert ceiling.check_speed("mlx5_0/1", found.gbps * 0.76, found) is None
    assert words in ceiling.check_speed("mlx5_0/1", found.gbps * 0.74, found).wanted


def test_a_software_device_has_no_ceiling():
    assert ceiling.ceiling_of(target(2.5, None, None, card=None), []) is None


@pytest.mark.parametrize(
    ("before", "after", "seen"),
    [
        ({"symbol_error": 7}, {"symbol_error": 7}, None),
        ({"symbol_error": 7}, {"symbol_error": 0}, None),
        ({}, {}, None),
        ({"symbol_error": 7}, {"symbol_error": 9}, "symbol_error rose by 2"),
        ({"symbol_error": 7}, {"symbol_error": 3}, "symbol_error rose by 3"),
        ({"link_downed": 255}, {"link_downed": 255}, "link_downed is stuck at its maximum"),
        ({"link_downed": 0}, {}, "the counters can no longer be read"),
    ],
)
def test_only_errors_during_the_soak_count(before, after, seen):
    finding = counters.check_counters("mlx5_0/1", before, after)
    assert (finding and finding.seen) == seen


def probed(*ports):
    return [probe_result(list(ports))]


@pytest.mark.parametrize(
    ("speeds", "rates", "slow"),
    [
        ((190, 185, 140), (200, 200, 200), ["node2"]),
        ((190, 185, 160), (200, 200, 200), []),
        ((190, 185, 95), (200, 200, 100), []),
        ((190, 140), (200, 200), []),
    ],
)
def test_a_port_is_compared_with_similar_ports(speeds, rates, slow):
    builders = {f"node{n}": healthy(rate=f"{rate} Gb/sec") for n, rate in enumerate(rates)}
    results = {f"node{n}": probed({"device": "mlx5_0", "port": 1, "bandwidth_gbps": s}) for n, s in enumerate(speeds)}
    found = list(rules.slower_than_similar_ports(make_rack(builders, results=results)))
    assert [(name, finding.code) for name, finding in found] == [(name, "probe-slow") for name in slow]


@pytest.mark.parametrize(("tried", "codes"), [("mlx5_0", []), ("mlx5_1", ["probe-failed"])])
def test_a_wanted_port_that_the_probe_missed_is_not_passed(tried, codes):
    rack = make_rack({"node01": healthy()}, results={"node01": probed({"device": tried, "port": 1})})
    assert [finding.code for _, finding in rules.ports_left_out(rack)] == codes


def test_a_rollouts_proof_does_not_outlast_a_prove_stage_that_never_reached_the_port():
    earlier = probe_result([{"device": "mlx5_0", "port": 1}], stage="firmware")
    assert proofs(make_rack({"node01": healthy()}, results={"node01": [earlier]}))["node01", "mlx5_0/1"].proven
    rack = make_rack({"node01": healthy()}, results={"node01": [earlier, *probed()]})
    assert proofs(rack) == {}
    assert [finding.code for _, finding in rules.ports_left_out(rack)] == ["probe-failed"]


@pytest.mark.parametrize(
    ("goal", "check_mode", "stages"),
    [("provision", False, ["prove"]), ("provision", True, []), ("validate", True, ["prove"])],
)
def test_the_default_starts_with_one_step_that_does_not_wait(goal, check_mode, stages):
    rack, plan = make_rack({"node01": healthy(), "node02": healthy()}, goal=goal, check_mode=check_mode), Plan()
    plan_probes(rack, plan)
    plan_peers(rack, plan)
    assert list(plan.steps) == stages
    for steps in plan.steps.get("prove", {}).values():
        assert [(step.args.level, step.args.wait) for step in steps] == [("quick", 0)]
