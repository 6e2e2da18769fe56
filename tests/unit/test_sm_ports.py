"""The ports that opensm is put on."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.opensm_module import render_options
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.subject import SUBJECT
from support.fabrics import guid, member, silence
from support.racks import make_inventory, make_rack, rack_findings

GROUPS = {"subnet_managers": ["sm"]}
SECOND = {"device": "mlx5_1"}
NAMED = [{"name": "rails"}, {"match": SECOND, "name": "storage"}]


def two_cards():
    host = member(1, None, state="INIT").card("0000:81:00.0", driver="mlx5_core")
    return silence(host.port("mlx5_1", guid=int(guid(2), 16), state="INIT"), port="mlx5_1/1")


@pytest.mark.parametrize(
    ("ports", "sm_ports", "expected"),
    [
        (NAMED, None, ["mlx5_0/1", "mlx5_1/1"]),
        (NAMED, "rails", ["mlx5_0/1"]),
        (NAMED, {"name": "Storage"}, ["mlx5_1/1"]),
        (NAMED, ["storage", {"device": "mlx5_0"}], ["mlx5_0/1", "mlx5_1/1"]),
        ([{"match": SECOND, "state": "unused"}], None, ["mlx5_0/1"]),
        ([{"name": "rails"}, {"match": SECOND, "rdma": False}], "rails", ["mlx5_0/1"]),
        ([{"mode": "ib"}, {"match": SECOND, "state": "unused"}], None, ["mlx5_0/1"]),
        ([{"match": SECOND, "state": "unused"}], SECOND, []),
    ],
)
def test_opensm_starts_on(ports, sm_ports, expected, tmp_path):
    variables = {"rdma_ports": ports, "rdma_sm_ports": sm_ports}
    plan = make_plan(make_rack({"sm": two_cards()}, variables, groups=GROUPS, folder=tmp_path), [SUBJECT])
    changes = [change for step in plan.steps.get("opensm", {}).get("sm", ()) for change in step.changes]
    assert [change.target for change in changes if change.action == "start"] == expected


def test_an_sm_that_may_use_none_of_its_ports_is_told_so():
    variables = {"rdma_sm_ports": {"device": "mlx5_7"}}
    [finding] = rack_findings({"sm": member(1, 2)}, variables, groups=GROUPS)["sm"][:1]
    assert (finding.code, "rdma_sm_ports" in finding.seen) == ("sm-no-port", True)


@pytest.mark.parametrize(("name", "advice"), [("rail", "did you mean rails?"), ("mlx5_0", "{device: mlx5_0}")])
def test_an_unknown_name_is_an_inventory_error(name, advice):
    inventory = make_inventory(["sm", "other"], {"rdma_ports": NAMED, "rdma_sm_ports": name}, groups=GROUPS)
    [mistake] = [mistake for check in SUBJECT.checks for mistake in check(inventory)]
    assert (mistake.host, mistake.variable, advice in mistake.problem) == ("sm", "rdma_sm_ports[0]", True)


def test_the_module_alone_knows_no_names():
    with pytest.raises(InvalidValue, match="the module alone does not read"):
        render_options({"sm_ports": "rails"})
