"""Which ports of a host join a tenant, and how the plan names them."""

import json

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import layouts, rules_file
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm import known
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.deployment import Deployment
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.plan import plan_opensm
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.subject import SUBJECT
from support.command import linkup
from support.fabrics import guid, member, provision
from support.racks import make_inventory, make_rack, rack_findings
from support.rails import PORTS, SLOTS, port_guid, rail_host
from support.recorded import since

GROUPS = {"subnet_managers": ["sm"], "gpu": ["gpu01", "gpu02"]}
RAILS_1, RAILS_2 = ({port_guid(host, 0), port_guid(host, 1)} for host in (1, 2))
STORAGE = {port_guid(1, 2), port_guid(2, 2)}


@pytest.fixture(autouse=True)
def beside_no_inventory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def jobs(*others, default="limited", **keys):
    partition = {"name": "jobs", "pkey": "0x0010", "full": "gpu", "ports": "rails", **keys}
    return {"rdma_default_partition": default, "rdma_partitions": [partition, *others]}


def options(ports=PORTS, **gpu02):
    own = {"gpu01": {"rdma_ports": ports}, "gpu02": {"rdma_ports": ports, **gpu02}}
    return {"groups": GROUPS, "host_variables": own}


def bare():
    return {"sm": member(1), "gpu01": rail_host(1), "gpu02": rail_host(2)}


@pytest.fixture
def site():
    return provision(bare(), jobs(), **options())


def members(builders, variables=None, **more):
    return set(Deployment(make_rack(builders, variables or jobs(), **options(**more))).rules[1].members)


def plan_of(builders, variables, **more):
    plan = Plan()
    plan_opensm(make_rack(builders, variables, **{**options(), **more}), plan)
    return plan


def lines(plan):
    return [each.text for each in plan.steps["opensm"]["sm"][0].changes if each.action == "change-partition"]


def codes(plan):
    return [finding.code for findings in plan.findings.values() for finding in findings]


@pytest.mark.parametrize("off", [{}, {"gpu02": None}], ids=["in the run", "off"])
@pytest.mark.parametrize(
    ("ports", "expected"),
    [
        ("rails", RAILS_1 | RAILS_2),
        ("Storage", STORAGE),
        (["rails", "storage"], RAILS_1 | RAILS_2 | STORAGE),
        (None, RAILS_1 | RAILS_2 | STORAGE),
    ],
)
def test_a_tenant_takes_only_the_named_ports(site, off, ports, expected):
    assert members(site | off, jobs(ports=ports)) == expected


def test_a_name_that_changes_while_a_host_is_off_applies_to_it(site):
    renamed = [{"name": "first", "match": {"pci": SLOTS[0]}}]
    assert members(site | {"gpu02": None}, jobs(ports="first"), ports=renamed) == {
        port_guid(1, 0),
        port_guid(2, 0),
    }


@pytest.mark.parametrize("off", [{}, {"gpu02": None}], ids=["in the run", "off"])
@pytest.mark.parametrize("exclusion", [{"state": "unused"}, {"rdma": False}])
def test_an_excluded_port_joins_only_by_its_guid(site, off, exclusion):
    ports = [*PORTS, {"match": {"pci": SLOTS[1]}, **exclusion}]
    first = {port_guid(1, 0), port_guid(2, 0)}
    assert members(site | off, ports=ports) == first
    assert members(site | off, jobs(ports=None), ports=ports) == first | STORAGE
    assert members(site | off, jobs(full=["gpu", port_guid(2, 1)]), ports=ports) == {*first, port_guid(2, 1)}


def test_guids_stored_with_no_places_are_kept_but_not_guessed_at(site):
    stored = json.loads(site["sm"].texts[layouts.KNOWN_GUIDS])
    del stored["places"]
    site["sm"].text(layouts.KNOWN_GUIDS, json.dumps(stored))
    site["gpu02"] = None
    assert members(site, jobs(ports=None)) == RAILS_1 | RAILS_2 | STORAGE

    plan = plan_of(site, jobs())
    assert (plan.steps, codes(plan)) == ({}, ["member-guids-unknown"])
    assert "{rails: [GUID" in plan.findings["sm"][0].fix
    assert members(site, rdma_port_guids={"rails": sorted(RAILS_2)}) == RAILS_1 | RAILS_2


def test_declared_guids_need_their_names():
    hosts, declared = bare() | {"gpu02": None}, [*sorted(RAILS_2), port_guid(2, 2)]
    assert codes(plan_of(hosts, jobs(), **options(rdma_port_guids=declared))) == ["member-guids-unknown"]
    assert members(hosts, rdma_port_guids=[{"rails": declared[:2]}, declared[2]]) == RAILS_1 | RAILS_2
    by_guid = [{"name": "rails", "match": {"guid": declared[:2]}}]
    assert members(hosts, rdma_port_guids=declared, rdma_ports=by_guid) == RAILS_1 | RAILS_2


@pytest.mark.parametrize(
    ("partition", "gpu02", "message"),
    [
        ({}, {}, ""),
        (
            {"ports": "rail"},
            {},
            "rdma_partitions[0].ports: no entry of rdma_ports has the name rail; did you mean rails?",
        ),
        ({"ports": []}, {}, "an empty list names no port"),
        ({"limited": "ALL"}, {}, "does not narrow ALL"),
        ({"limited": "sm"}, {}, "sm: rdma_partitions[0].ports: this member has no port named rails"),
        ({}, {"rdma_ports": [], "rdma_port_guids": {"rails": guid(9), "storage": guid(8)}}, ""),
        ({}, {"rdma_port_guids": {"rails": guid(9), "storage": guid(9)}}, "a port has one name"),
        ({}, {"rdma_port_guids": {"rails": "0x12"}}, "is not a GUID"),
        ({}, {"rdma_port_guids": {"rail": guid(9)}}, "rdma_port_guids: no entry of rdma_ports has the name rail"),
        ({"index0": True}, {}, ""),
        ({"index0": True, "ports": ["rails", "storage"]}, {}, "both want index 0"),
    ],
)
def test_errors_in_names(partition, gpu02, message):
    files = {"name": "files", "pkey": "0x0020", "full": "gpu", "ports": "storage", "index0": True}
    try:
        inventory = make_inventory(bare(), jobs(files, **partition), **options(**gpu02))
        mistakes = [mistake for check in SUBJECT.checks for mistake in check(inventory)]
        found = str(InventoryError(mistakes)) if mistakes else ""
    except InventoryError as error:
        found = str(error)
    assert message in found if message else not found


@pytest.mark.parametrize(
    ("recorded", "ports"),
    [
        (True, PORTS),
        (False, [{**PORTS[0], "count": 2}]),
        (False, [{"name": "rails", "match": {"pci": list(SLOTS[:2])}}]),
    ],
    ids=["by the record", "by count", "by address"],
)
def test_a_card_that_fell_off_the_bus_keeps_its_place_until_it_is_replaced_or_unused(site, recorded, ports):
    def with_cards(*cards, **more):
        host = rail_host(2, cards, **more)
        return site | {"gpu02": since(rail_host(2), host) if recorded else host}

    assert members(with_cards(0, None, 2), ports=ports) == RAILS_1 | RAILS_2
    assert members(with_cards(0, 7, 2), ports=ports) == {*RAILS_1, port_guid(2, 0), port_guid(2, 7)}
    assert members(with_cards(7, None, 2), ports=ports) == {*RAILS_1, port_guid(2, 7), port_guid(2, 1)}
    unused = [*ports, {"match": {"pci": SLOTS[1]}, "state": "unused"}]
    assert port_guid(2, 1) not in members(with_cards(0, None, 2), ports=unused)


def test_a_card_whose_address_shifts_does_not_replace_the_one_that_fell_off(site):
    shifted = since(rail_host(2), rail_host(2, (1, None, 2)))
    assert members(site | {"gpu02": shifted}) == RAILS_1 | RAILS_2


def test_a_missing_card_keeps_its_place_by_the_hosts_record_alone():
    hosts = bare() | {"gpu02": since(rail_host(2), rail_host(2, (0, None, 2)))}
    assert members(hosts) == RAILS_1 | RAILS_2
    assert plan_of(hosts, jobs()).notes["sm"] == ["keep the place of gpu02 mlx5_1/1, which the survey does not show"]


def test_a_missing_card_that_turns_up_in_another_host_leaves_its_tenant(site):
    site["gpu02"] = since(rail_host(2), rail_host(2, (0, None, 2)))
    site["sm"].card("0000:42:00.0", driver="mlx5_core").port("mlx5_1", guid=int(port_guid(2, 1), 16))
    assert members(site) == {*RAILS_1, port_guid(2, 0)}


def test_the_plan_names_members(site):
    first = lines(plan_of(bare(), jobs()))
    assert first == [
        "partition Default (0x7fff): all ports: full -> limited",
        "create partition jobs (0x0010)",
        "partition jobs (0x0010): add gpu01, gpu02 mlx5_0/1, mlx5_1/1 as full",
    ]
    unused = options(rdma_ports=[*PORTS, {"match": {"pci": SLOTS[1]}, "state": "unused"}])
    assert lines(plan_of(site, jobs(), **unused)) == ["partition jobs (0x0010): remove gpu02 mlx5_1/1"]
    assert lines(plan_of(site, jobs(full="gpu01", limited=["gpu02", guid(9)], ipoib=True))) == [
        "partition jobs (0x0010): IPoIB: none -> MTU 2048 at 10 Gb/s",
        "partition jobs (0x0010): gpu02 mlx5_0/1, mlx5_1/1: full -> limited",
        f"partition jobs (0x0010): add {guid(9)} as limited",
    ]


def test_the_plan_names_a_replaced_card(site):
    assert lines(plan_of(site | {"gpu02": rail_host(2, (0, 7, 2))}, jobs())) == [
        f"partition jobs (0x0010): remove gpu02 mlx5_1/1 (was {port_guid(2, 1)})",
        "partition jobs (0x0010): add gpu02 mlx5_1/1 as full",
    ]


def test_the_first_tenant_can_be_previewed_from_the_controller_and_from_an_sm(tmp_path):
    hosts = provision(bare(), {}, **options())
    assert members(hosts | {"gpu01": None, "gpu02": None}) == RAILS_1 | RAILS_2

    known.record(make_rack(bare(), {}, **options()))
    gpu = {"hosts": {"gpu01": None, "gpu02": None}, "vars": {"rdma_ports": PORTS}}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": {"vars": jobs(), "children": {"gpu": gpu}}}))
    run = linkup("partitions", "-i", tmp_path / "hosts.yml")
    assert set(rules_file.parse(run.stdout)[1].members) == RAILS_1 | RAILS_2


def test_a_newer_file_on_the_controller_is_not_overwritten(tmp_path):
    (tmp_path / ".linkup").mkdir()
    (tmp_path / ".linkup/port-guids.json").write_text('{"format": 2}')
    known.record(make_rack(bare(), {}, **options()))
    assert (tmp_path / ".linkup/port-guids.json").read_text() == '{"format": 2}'


@pytest.mark.parametrize("listed", ["sm", "subnet_managers", "all", guid(1), "ALL", "SELF"])
def test_a_tenant_on_an_sm_must_be_trusted_where_there_are_others(site, listed):
    admin = {"name": "admin", "pkey": "0x0020", "full": ["gpu01", listed]}
    plan = plan_of(site, jobs(admin))
    assert (plan.steps, codes(plan)) == ({}, ["tenant-on-manager"])
    assert "tenant-on-manager" in [finding.code for finding in rack_findings(site, jobs(admin), **options())["sm"]]
    alone = {**jobs(), "rdma_partitions": [admin]}
    for variables in (jobs({**admin, "trusted": True}), jobs(admin, default="full"), alone):
        plan = plan_of(site, variables)
        assert (list(plan.steps), codes(plan)) == (["opensm"], [])


def test_a_disabled_member_keeps_its_ports_and_one_never_seen_holds_nothing_back(site):
    own = options(rdma_enabled=False)
    own["host_variables"]["login"] = {"rdma_enabled": False}
    hosts, variables = site | {"gpu02": None, "login": None}, jobs(full=["gpu", "login"])
    inventory = make_inventory(hosts, variables, **own)
    assert [mistake for check in SUBJECT.checks for mistake in check(inventory)] == []
    plan = plan_of(hosts, variables, **own)
    [keyless] = plan.findings["sm"]
    assert (plan.steps, keyless.code, keyless.subject, keyless.severity) == (
        {},
        "member-guids-unknown",
        "login",
        "warning",
    )
    own["groups"] = {**own["groups"], "front": ["login"]}
    variables = jobs(full=["gpu", "front"])
    assert plan_of(hosts, variables, **own) == Plan(batches={"opensm": []})
    swapped = plan_of(hosts | {"gpu01": rail_host(1, (0, 7, 2))}, variables, **own)
    assert (len(lines(swapped)), codes(swapped)) == (2, [])

    hosts["sm"].text("/etc/opensm/partitions.conf", f"Default=0x7fff: ALL;\nold=0x10: {guid(9)}=full;\n")
    assert codes(plan_of(hosts, variables | {"rdma_sm_adopt": True}, **own)) == ["member-guids-unknown"]


def test_a_guid_with_no_place_is_not_excluded_by_an_entry_that_a_later_one_may_overrule():
    ports, off = [{"match": {}, "rdma": False}, *PORTS], bare() | {"gpu02": None}
    assert members(off, jobs(ports=None), ports=ports, rdma_port_guids=sorted(RAILS_2)) >= RAILS_2
    unused = [*PORTS, {"match": {"guid": port_guid(2, 0)}, "state": "unused"}]
    assert port_guid(2, 0) not in members(off, jobs(ports=None), ports=unused, rdma_port_guids=sorted(RAILS_2))


def test_no_port_changes_tenants_because_a_lost_card_shifted_the_names():
    by_device = [
        {"name": "rails", "match": {"device": ["mlx5_0", "mlx5_1"]}},
        {"name": "storage", "match": {"device": "mlx5_2"}},
    ]
    hosts = provision(bare(), jobs(), **options(by_device))
    shifted = rail_host(2, (0,)).card(SLOTS[2], "15b3:101b", driver="mlx5_core")
    hosts["gpu02"] = since(rail_host(2), shifted.port("mlx5_1", guid=int(port_guid(2, 2), 16)))
    plan = plan_of(hosts, jobs(), **options(by_device))
    assert (plan.steps, [each.code for each in plan.findings["gpu02"]]) == ({}, ["member-guids-unknown"])
    assert codes(plan_of(hosts, jobs(ipoib=True))) == []

    storage = jobs(ports="storage")
    hosts = provision(bare(), storage, **options(by_device)) | {"gpu02": hosts["gpu02"]}
    [finding] = plan_of(hosts, storage, **options(by_device)).findings["gpu02"]
    assert (finding.subject, "would leave 'jobs'" in finding.seen) == ("mlx5_1/1", True)


def test_a_port_beyond_the_count_of_its_name_gains_no_key(site):
    ports = [{**PORTS[0], "count": 2}]
    site["gpu02"].card("0000:e1:00.0", "15b3:1021", driver="mlx5_core").port("mlx5_3", guid=int(port_guid(2, 3), 16))
    plan = plan_of(site, jobs(), **options(ports))
    assert (plan.steps, codes(plan)) == ({}, ["member-guids-unknown"])
    assert lines(plan_of(site, jobs(full="gpu01"), **options(ports))) == [
        "partition jobs (0x0010): remove gpu02 mlx5_0/1, mlx5_1/1"
    ]
