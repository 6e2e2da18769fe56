"""Whether rdma-core's udev rule may rename the devices."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers import naming
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.drivers.plan import plan_drivers
from support.hosts import WRITTEN_BY_LINKUP, HostBuilder, healthy
from support.racks import make_rack

RULE = "udev/rules.d/60-rdma-persistent-naming.rules"
PROGRAM = "/usr/lib/udev/rdma_rename"
RENAMES = 'ACTION=="add", SUBSYSTEM=="infiniband", PROGRAM="rdma_rename %k NAME_GUID"\n'


def with_rule(device="mlx5_0", override=None):
    host = healthy(device=device).entry(PROGRAM).text(f"/usr/lib/{RULE}", RENAMES)
    return host if override is None else host.text(f"/etc/{RULE}", override)


def planned(host, choice):
    plan_drivers(make_rack({"node01": host}, {"rdma_device_names": choice}), plan := Plan())
    changes = [change for step in plan.steps.get("drivers", {}).get("node01", []) for change in step.changes]
    refused = [finding.code for finding in plan.findings.get("node01", [])]
    return refused + [change.action for change in changes if change.target == f"/etc/{RULE}"]


@pytest.mark.parametrize(
    ("host", "choice", "expected"),
    [
        (HostBuilder().card(), None, ["write"]),
        (HostBuilder().card(), "persistent", []),
        (with_rule(), None, ["write"]),
        (with_rule("ibp65s0"), None, []),
        (with_rule("ibp65s0"), "Kernel", ["write"]),
        (healthy(), None, []),
        (with_rule(override=WRITTEN_BY_LINKUP), "persistent", ["remove"]),
        (with_rule(override=RENAMES), None, []),
        (with_rule(override=RENAMES), "persistent", []),
        (with_rule(override=RENAMES), "kernel", ["device-names-conflict"]),
        (with_rule(override=f"#{RENAMES}"), "kernel", []),
        (with_rule(override=""), "persistent", ["device-names-conflict"]),
    ],
)
def test_a_host_keeps_its_names_unless_the_inventory_says_otherwise(host, choice, expected):
    assert planned(host, choice) == expected


@pytest.mark.parametrize("packaged", [None, RENAMES.replace("NAME_GUID", "NAME_KERNEL")])
def test_persistent_names_get_a_rule_where_the_distribution_has_none_that_renames(packaged):
    def host(device="mlx5_0"):
        built = healthy(device=device).entry(PROGRAM)
        return built.text(f"/usr/lib/{RULE}", packaged) if packaged else built

    written = naming.compare("persistent", naming.read_naming(host().evidence()), [], installs_rule=False).after
    assert 'PROGRAM="rdma_rename %k NAME_FALLBACK"' in written
    assert planned(host(), "persistent") == ["write"]
    assert planned(host().text(f"/etc/{RULE}", written), "persistent") == []
    # Without the variable the host keeps the names that it has, before the reboot and after it.
    assert planned(host().text(f"/etc/{RULE}", written), None) == ["write"]
    assert planned(host("ibp65s0").text(f"/etc/{RULE}", written), None) == []


def test_persistent_names_are_refused_where_nothing_can_rename():
    assert planned(healthy(), "persistent") == ["device-names-conflict"]
