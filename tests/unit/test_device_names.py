"""Whether rdma-core's udev rule may rename the devices."""

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.drivers.plan import plan_drivers
from support.hosts import WRITTEN_BY_LINKUP, HostBuilder, healthy
from support.racks import make_rack

RULE = "udev/rules.d/60-rdma-persistent-naming.rules"
RENAMES = 'ACTION=="add", SUBSYSTEM=="infiniband", PROGRAM="rdma_rename %k NAME_GUID"\n'


def with_rule(device="mlx5_0", override=None):
    host = healthy(device=device).entry(f"/usr/lib/{RULE}")
    return host if override is None else host.text(f"/etc/{RULE}", override)


def planned(host, choice):
    plan_drivers(make_rack({"node01": host}, {"rdma_device_names": choice}), plan := Plan())
    changes = [change for step in plan.steps.get("drivers", {}).get("node01", []) for change in step.changes]
    refused = [finding.code for finding in plan.findings.get("node01", [])]
    return refused + [change.split()[0] for change in changes if RULE in change]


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
