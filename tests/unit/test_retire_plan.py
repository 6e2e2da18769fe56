"""Which hosts retire takes, in which order, and when it leaves the master SM running."""

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from support.fabrics import PORT, member, provision, run_opensm, sm_records
from support.racks import make_rack

MANAGED = {"groups": {"subnet_managers": ["sm1", "sm2"]}}
TENANT = {"rdma_default_partition": "limited", "rdma_partitions": {"name": "red", "pkey": "0x10", "full": "a"}}


@pytest.mark.parametrize(
    ("limit", "on_the_fabric", "variables", "order", "refusals"),
    [
        (["sm1", "a"], (1, 2), {}, ["a", "sm1"], set()),
        (["sm1", "sm2", "a"], (1, 2), {}, ["a"], {"retire-last-manager"}),
        (["sm1", "sm2"], (1, 2), {"rdma_activation_last_manager": "allow"}, ["sm2", "sm1"], set()),
        (["sm1", "a"], (1, 9), {}, ["a"], {"sm-unknown-standby"}),
        (["sm1"], (1, 9), {"rdma_sm_foreign_master": "allow"}, ["sm1"], set()),
        (["sm1", "a"], (), {}, ["a"], {"sm-unknown-standby"}),
        (["sm2"], (1, 2, 9), {}, ["sm2"], set()),
    ],
)
def test_the_master_goes_last_and_hands_over_only_to_a_known_standby(limit, on_the_fabric, variables, order, refusals):
    site = provision({"sm1": member(1), "sm2": member(2), "a": member(3)}, TENANT, **MANAGED)
    for name in ("sm1", "sm2"):
        site[name].output("sm-records", sm_records(*on_the_fabric), PORT)
    builders = {name: builder if name in limit else None for name, builder in site.items()}
    plan = make_plan(make_rack(builders, TENANT | variables, goal="retire", **MANAGED))
    assert [name for batch in plan.batches["retire"] for name in batch] == order
    assert {each.code for found in plan.findings.values() for each in found} == refusals


def test_a_master_that_linkup_did_not_set_up_needs_no_successor():
    plan = make_plan(make_rack({"a": run_opensm(member(1), 1)}, goal="retire"))
    assert (plan.batches_of("retire"), plan.findings) == ([["a"]], {})
