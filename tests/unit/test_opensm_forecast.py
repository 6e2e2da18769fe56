"""In check mode, work on one fabric's SM excuses no error on another fabric."""

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.unfixed import unfixed
from support.fabrics import member, provision
from support.racks import make_rack

GROUPS = {"subnet_managers": ["sm"]}
OPEN = {"rdma_default_partition": "full"}


@pytest.fixture(autouse=True)
def beside_no_inventory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def errors(builders, variables, **options):
    cluster = make_rack(builders, variables, check_mode=True, groups=GROUPS, **options)
    found = unfixed(cluster, make_plan(cluster))
    return [(name, each.code) for name, findings in found.items() for each in findings if each.severity == "error"]


def test_new_partitions_give_no_key_to_a_port_under_another_master():
    site = provision({"sm": member(1), "near": member(2), "far": member(3, master=9)}, OPEN, groups=GROUPS)
    tenant = OPEN | {"rdma_partitions": {"name": "jobs", "pkey": "0x0010", "full": ["near", "far"]}}
    assert errors(site, tenant) == [("far", "pkey-missing")]


def test_restarting_a_live_master_serves_no_fabric_that_has_none():
    far = {name: member(at, master=None, state="INIT") for at, name in enumerate("ab", 2)}
    site = provision({"sm": member(1), **far}, OPEN, groups=GROUPS)
    found = errors(site, OPEN | {"rdma_sm_options": {"lmc": 1}})
    assert found == [(name, "no-subnet-manager") for name in "ab"]
