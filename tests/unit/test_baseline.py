import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.baseline import changes_since
from support.hosts import HostBuilder, healthy
from support.trees import built_rack

COUNTER = "/sys/class/infiniband/mlx5_0/ports/1/counters/link_downed"
BOOT = "/proc/sys/kernel/random/boot_id"


def changes(then, now):
    found = changes_since(built_rack({"node01": then}), built_rack({"node01": now}))
    return {finding.subject: finding.seen for _, finding in found}


@pytest.mark.parametrize(
    ("port", "seen"),
    [
        ({"firmware": "20.40.1000"}, "the firmware was 20.39.1002, is 20.40.1000"),
        ({"rate": "100 Gb/sec (4X EDR)"}, "the rate was 200 Gb/s, is 100 Gb/s"),
        ({"pkeys": (0xFFFF, 0x8010)}, "the P_Key table was 0xffff, is 0xffff 0x8010"),
        ({"state": "DOWN", "rate": "10 Gb/sec (4X)"}, "the state was ACTIVE, is DOWN"),
        ({"device": "ibp65s0"}, "the name was mlx5_0, is ibp65s0"),
    ],
)
def test_a_port_says_what_it_was_and_is(port, seen):
    assert list(changes(healthy(), healthy(**port)).values()) == [seen]


def test_a_lost_card_and_a_new_kernel_are_told():
    seen = changes(healthy(), HostBuilder().text("/proc/sys/kernel/osrelease", "6.2.0"))["host"]
    assert "kernel was 6.1.0-9-amd64, is 6.2.0" in seen
    assert "card 0000:41:00.0 is gone; mlx5_0/1 is gone" in seen


def test_what_is_unknown_or_always_moves_is_no_change():
    assert changes(healthy(), healthy(lid=9).without("*/fw_ver")) == {}


def test_error_counters_are_compared_within_one_boot():
    then, now = (healthy().text(COUNTER, count).text(BOOT, "first") for count in ("2", "7"))
    assert changes(then, now) == {"mlx5_0/1": "link_downed rose by 5"}
    assert changes(then, now.text(BOOT, "second")) == {}


def test_a_host_that_the_baseline_lacks_is_no_warning():
    found = changes_since(built_rack({"node01": healthy()}), built_rack({"node02": healthy()}))
    assert [(name, finding.severity) for name, finding in found] == [("node02", "info")]
