"""What is planned for subnet managers, and what is refused before any of them changes."""

import dataclasses
import json

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import WHOLE_HOST, Finding
from ansible_collections.linkup.rdma.plugins.module_utils.base.operations import WRITE, Change
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers.api import DRIVERS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware.api import BURN
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import layouts, rules_file
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.api import CONFIGURE_SM
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan, Step
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm import known
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.plan import plan_opensm
from support.fabrics import PORT, guid, member, provision, run_opensm, silence
from support.racks import make_rack

MANAGERS = {"subnet_managers": ["sm1", "sm2"]}
FOREIGN = f"Default=0x7fff,ipoib: ALL=full;\nlab=0x10: {guid(3)}=full;\n"
PARTITIONS = "/etc/opensm/partitions.conf"
FAILURE = StepResult("opensm", CONFIGURE_SM, None, findings=[Finding("pkey-readback-failed", WHOLE_HOST, "", "", "")])
BAD_BURN = StepResult("firmware", BURN, None, findings=[Finding("step-failed", WHOLE_HOST, "", "", "")])


def tenants(red=("a",), blue=("b",), **more):
    return {
        "rdma_default_partition": "limited",
        "rdma_partitions": [
            {"name": "red", "pkey": "0x0010", "full": list(red), **more},
            {"name": "blue", "pkey": "0x0020", "full": list(blue)},
        ],
    }


def bare():
    return {name: member(number) for number, name in enumerate(("sm1", "sm2", "a", "b"), 1)}


@pytest.fixture(autouse=True)
def beside_no_inventory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def site():
    return provision(bare(), tenants(), groups=MANAGERS)


def plan_of(builders, variables, plan=None, lost=(), groups=MANAGERS, **options):
    plan = plan or Plan()
    rack = make_rack(builders, variables, groups=groups, **options)
    plan_opensm(dataclasses.replace(rack, lost=dict.fromkeys(lost, ())), plan)
    return plan


def order(plan, stage="opensm"):
    return [name for [name] in plan.batches_of(stage)]


def lines(plan, name="sm1"):
    return list(map(str, plan.steps["opensm"][name][0].changes))


def codes(plan):
    return {name: [finding.code for finding in findings] for name, findings in plan.findings.items()}


def members(plan):
    text = plan.steps["opensm"]["sm1"][0].args.rendered.partitions
    return {rule.name: set(rule.members) for rule in rules_file.parse(text)[1:]}


def actions(plan, name="sm1"):
    return {change.action for change in plan.steps["opensm"][name][0].changes} & {"start", "reload", "restart"}


def test_a_converged_rack_has_no_work(site):
    plan = plan_of(site, tenants())
    assert (plan.steps, plan.findings, plan.notes) == ({}, {}, {})


def test_a_new_member_is_a_reload_of_the_standby_and_then_the_master(site):
    plan = plan_of(site, tenants(red=["a", "b"]))
    assert (order(plan), actions(plan), codes(plan)) == (["sm2", "sm1"], {"reload"}, {})
    assert "partition red (0x0010): add b mlx5_0/1 as full" in lines(plan)


def test_the_master_goes_last_whatever_its_priority(site):
    run_opensm(site["sm1"], 1, "STANDBY")
    run_opensm(site["sm2"], 2, "MASTER")
    assert order(plan_of(site, tenants(red=["a", "b"]))) == ["sm1", "sm2"]


def test_the_master_goes_last_also_where_an_m_key_keeps_it_from_saying_so():
    protected = {"rdma_sm_options": {"m_key": 7, "m_key_protection_level": 2}}
    site = provision({name: member(at, 2) for at, name in enumerate(bare(), 1)}, tenants() | protected, groups=MANAGERS)
    for host in site.values():
        silence(silence(host), "sminfo-local")
    plan = plan_of(site, tenants(red=["a", "b"]) | protected)
    assert (order(plan), actions(plan)) == (["sm1", "sm2"], {"reload"})


@pytest.mark.parametrize(
    ("before", "after", "action"),
    [
        ({}, {"sweep_interval": 5}, "reload"),
        ({"sweep_interval": 5}, {}, "restart"),
        ({}, {"routing_engine": "ftree"}, "restart"),
        ({"sm_key": 2}, {"sm_key": 3}, "restart"),
        ({"sm_key": 2}, {"sm_key": 2, "qos": True}, "reload"),
        ({"sm_key": 2}, {"qos": True}, "restart"),
    ],
)
def test_options_reload_only_where_opensm_takes_them_up(before, after, action):
    site = provision(bare(), {"rdma_sm_options": before}, groups=MANAGERS)
    assert actions(plan_of(site, {"rdma_sm_options": after})) == {action}


@pytest.mark.parametrize(
    ("before", "after", "action"),
    [(False, True, "reload"), (True, {"mtu": 4096}, "restart"), (True, {"rate": 100}, "restart")],
)
def test_a_group_that_exists_changes_only_by_a_restart(before, after, action):
    site = provision(bare(), tenants(ipoib=before), groups=MANAGERS)
    assert actions(plan_of(site, tenants(ipoib=after))) == {action}


def test_wrong_keys_under_the_right_files_reload_the_master(site):
    site["a"].text("/sys/class/infiniband/mlx5_0/ports/1/pkeys/1", "0xffff\n")
    plan = plan_of(site, tenants())
    assert (order(plan), plan.steps["opensm"]["sm1"][0].args.state) == (["sm1"], "reloaded")


@pytest.mark.parametrize("lost", [(), ["a"]], ids=["outside the limit", "switched off"])
def test_a_member_that_the_run_does_not_reach_keeps_its_place(site, lost):
    plan = plan_of({**site, "a": None}, tenants(blue=["b", guid(9)]), lost=lost)
    assert members(plan) == {"red": {guid(3)}, "blue": {guid(9), guid(4)}}
    assert plan.notes == {"sm1": ["keep the last known GUIDs of a, not reached by this run"]}


def test_a_member_whose_driver_is_gone_keeps_its_place(site):
    site["a"].without("/sys/class/infiniband/*", "*/infiniband/mlx5_0")
    assert plan_of(site, tenants()).steps == {}


def test_the_controller_remembers_for_sms_that_were_reinstalled(site):
    known.record(make_rack(site, tenants(), groups=MANAGERS))
    with open(".linkup/port-guids.json") as file:
        assert json.load(file)["format"] == 1
    assert members(plan_of({**bare(), "a": None}, tenants()))["red"] == {guid(3)}


def test_a_swapped_card_replaces_the_old_one_even_if_that_is_declared(site):
    plan = plan_of({**site, "a": member(9)}, tenants(), host_variables={"a": {"rdma_port_guids": guid(3)}})
    assert members(plan)["red"] == {guid(9)}


def test_a_card_that_moved_does_not_bring_its_tenant_along(site):
    declared = {"a": {"rdma_port_guids": [guid(3), guid(8)]}}
    plan = plan_of({**site, "a": None, "b": member(3)}, tenants(), host_variables=declared)
    assert members(plan) == {"red": {guid(8)}, "blue": {guid(3)}}

    moved = provision({**bare(), "a": member(8), "b": member(3)}, tenants(), groups=MANAGERS)
    assert plan_of({**moved, "a": None, "b": None}, tenants(), host_variables=declared).steps == {}


def test_a_member_never_seen_stops_the_change_until_it_is_declared(site):
    plan = plan_of({**site, "c": None}, tenants(red=["c"]))
    assert (order(plan), codes(plan)) == ([], {"sm1": ["member-guids-unknown"]})
    assert "rdma_port_guids" in plan.findings["sm1"][0].fix

    plan = plan_of({**site, "c": None}, tenants(red=["c"]), host_variables={"c": {"rdma_port_guids": guid(7)}})
    assert (members(plan)["red"], codes(plan)) == ({guid(7)}, {})


def test_a_new_fabric_does_not_wait_for_a_dead_member():
    plan = plan_of({**bare(), "a": None}, tenants(), lost=["a"])
    assert (order(plan), codes(plan)) == (["sm2", "sm1"], {"sm1": ["member-guids-unknown"]})


@pytest.mark.parametrize("driver_is_coming", [False, True])
def test_adoption_drops_no_member_whose_ports_are_yet_unknown(driver_is_coming):
    hosts = bare()
    hosts["a"].without("/sys/class/infiniband/*", "*/infiniband/mlx5_0")
    for name in ("sm1", "sm2"):
        hosts[name].text(PARTITIONS, FOREIGN)
    earlier = Plan({"drivers": {"a": [Step(DRIVERS)]}} if driver_is_coming else {})
    plan = plan_of(hosts, {**tenants(), "rdma_sm_adopt": True}, earlier)
    assert (order(plan), codes(plan)) == ([], {"sm1": ["member-guids-unknown"]})


def test_a_new_member_whose_driver_is_coming_holds_nothing_back(site):
    dark = member(7).without("/sys/class/infiniband/*", "*/infiniband/mlx5_0")
    plan = plan_of({**site, "c": dark}, tenants(red=["b", "c"]), Plan({"drivers": {"c": [Step(DRIVERS)]}}))
    assert (order(plan), codes(plan)) == (["sm2", "sm1"], {})


def test_lost_memory_removes_no_member(site):
    for name in ("sm1", "sm2"):
        site[name].text(layouts.KNOWN_GUIDS, "{damaged")
    plan = plan_of({**site, "a": None}, tenants(), lost=["a"])
    assert (order(plan), codes(plan)) == ([], {"sm1": ["member-guids-unknown"]})


@pytest.mark.parametrize(("count", "expected"), [(7, {}), (8, {"a": ["pkey-table-full"]})])
def test_more_keys_than_a_table_holds(site, count, expected):
    partitions = [{"name": f"p{key}", "pkey": key, "full": "a"} for key in range(1, count + 1)]
    plan = plan_of(site, {**tenants(), "rdma_partitions": partitions})
    assert (codes(plan), bool(order(plan))) == (expected, not expected)


@pytest.mark.parametrize(
    ("ipoib", "card", "refused"),
    [
        ({"rate": 200}, "0x101b", False),
        ({"rate": 400}, "0x101b", True),
        ({"mtu": 4096}, "0x101b", False),
        ({"mtu": 4096}, "0x6282", True),
    ],
)
def test_a_group_that_a_member_cannot_join(site, ipoib, card, refused):
    site["a"].text("/sys/bus/pci/devices/0000:41:00.0/device", card)
    plan = plan_of(site, tenants(ipoib=ipoib))
    assert (codes(plan), bool(order(plan))) == ({"a": ["partition-unjoinable"]} if refused else {}, not refused)


def test_two_hosts_with_one_guid_do_not_get_each_others_tenant(site):
    plan = plan_of({**site, "b": member(3)}, tenants())
    assert (order(plan), codes(plan)) == ([], {"a": ["duplicate-guid"], "b": ["duplicate-guid"]})


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (tenants(red=[], limited=["a", "b"]), ["partition-no-full-member"]),
        (tenants(limited=["b"]), []),
        (tenants(red=[hex(int(guid(4), 16) - 1)]), ["member-not-a-port"]),
        (tenants(red=[guid(4)]), []),
    ],
)
def test_warnings_do_not_stop_a_change(site, variables, expected):
    plan = plan_of(site, variables)
    assert [(found.code, found.severity) for found in plan.findings.get("sm1", [])] == [
        (c, "warning") for c in expected
    ]
    assert order(plan) == ["sm2", "sm1"]


@pytest.mark.parametrize("absent", ["sm1", "sm2"])
def test_no_sm_changes_while_another_is_left_out(site, absent):
    plan = plan_of({**site, absent: None}, tenants(red=["a", "b"]))
    assert (order(plan), list(codes(plan).values())) == ([], [["sm-left-out"]])
    assert plan_of({**site, absent: None}, tenants()).findings == {}


def test_a_priority_may_change_while_another_sm_is_left_out(site):
    plan = plan_of({**site, "sm2": None}, tenants(), host_variables={"sm1": {"rdma_sm_priority": 9}})
    assert (order(plan), codes(plan)) == (["sm1"], {})


def test_a_refused_standby_holds_the_master_back_even_with_other_work(site):
    site["sm2"].text(PARTITIONS, FOREIGN)
    earlier = Plan({"firmware": {"sm2": [Step(BURN)]}})
    plan = plan_of(site, tenants(red=["a", "b"]), earlier)
    assert (order(plan), codes(plan)) == ([], {"sm1": ["sm-left-out"], "sm2": ["sm-file-foreign"]})


def test_a_failed_standby_holds_the_master_back(site):
    plan = plan_of(site, tenants(red=["a", "b"]), results={"sm2": [FAILURE]})
    assert (order(plan), codes(plan)) == ([], {"sm1": ["sm-left-out"]})


@pytest.mark.parametrize(("before", "after"), [({}, {"lmc": 1}), ({}, {"sm_key": 2}), ({"sm_key": 2}, {})])
def test_a_standby_that_failed_in_an_earlier_stage_holds_options_back_too(before, after):
    site = provision(bare(), {"rdma_sm_options": before}, groups=MANAGERS)
    plan = plan_of(site, {"rdma_sm_options": after}, results={"sm2": [BAD_BURN]})
    assert (order(plan), codes(plan)) == ([], {"sm1": ["sm-left-out"]})


def test_a_lost_file_is_mended_beside_a_failed_standby_that_has_the_right_one(site):
    site["sm1"].without(PARTITIONS)
    plan = plan_of(site, tenants(), results={"sm2": [BAD_BURN]})
    assert (order(plan), codes(plan)) == (["sm1"], {})


@pytest.mark.parametrize("path", [PARTITIONS, "/etc/opensm/opensm.conf"])
def test_a_failed_master_takes_the_standby_back(site, path):
    wrote = StepResult("opensm", CONFIGURE_SM, None, [Change(WRITE, path, "")])
    assert order(plan_of(site, tenants(), results={"sm1": [FAILURE], "sm2": [wrote]}), "opensm-restore") == ["sm2"]
    assert order(plan_of(site, tenants(), results={"sm1": [wrote], "sm2": [wrote]}), "opensm-restore") == []


@pytest.mark.parametrize(
    ("distribution", "path", "text", "foreign"),
    [
        ("debian", PARTITIONS, FOREIGN, True),
        ("debian", "/etc/opensm/opensm.conf", "sm_key 0x5\n", True),
        ("debian", "/etc/default/opensm", "PORTS=ALL\n", False),
        ("rocky", "/etc/rdma/opensm.conf.1", "sm_priority 1\n", True),
        ("rocky", "/etc/sysconfig/opensm", f'GUIDS="{guid(1)}"\n', True),
        ("leap", "/etc/sysconfig/opensm", '#PRIORITY=15\nOPTIONS=""\n', False),
    ],
)
def test_a_file_of_someone_else_needs_adoption(distribution, path, text, foreign):
    hosts = {**bare(), "sm1": member(1, distribution=distribution).text(path, text)}
    assert codes(plan_of(hosts, tenants())) == ({"sm1": ["sm-file-foreign"]} if foreign else {})
    assert order(plan_of(hosts, {**tenants(), "rdma_sm_adopt": True})) == ["sm2", "sm1"]


def test_losing_the_variables_does_not_open_the_fabric(site):
    plan = plan_of(site, {})
    assert (order(plan), codes(plan)) == ([], {"sm1": ["partitions-would-open"], "sm2": ["partitions-would-open"]})
    assert order(plan_of(site, {"rdma_default_partition": "full"})) == ["sm2", "sm1"]


def test_a_new_sm_does_not_undo_the_partitions_of_another():
    hosts = {**bare(), "sm1": run_opensm(member(1), 1, partitions=FOREIGN)}
    assert codes(plan_of(hosts, {}))["sm2"] == ["partitions-would-open"]
    hosts["sm2"].text(PARTITIONS, FOREIGN.replace(" ", "  "))
    plan = plan_of(hosts, {})
    assert (order(plan), codes(plan)) == (["sm2", "sm1"], {})
    assert f"write {PARTITIONS}" not in lines(plan, "sm2")


@pytest.mark.parametrize("holder", ["sm1", "a"])
def test_a_new_sm_does_not_undo_the_keys_of_a_dead_one(holder):
    hosts = {"sm1": member(1, None), "a": member(3, None)}
    only = {"subnet_managers": ["sm1"]}
    assert order(plan_of(hosts, {}, groups=only)) == ["sm1"]
    hosts[holder].text("/sys/class/infiniband/mlx5_0/ports/1/pkeys/1", "0x8010\n")
    plan = plan_of(hosts, {}, groups=only)
    assert (order(plan), codes(plan)) == ([], {"sm1": ["partitions-would-open"]})


def test_opensm_is_not_started_against_a_foreign_master():
    hosts = {name: member(number, master=99) for number, name in enumerate(bare(), 1)}
    plan = plan_of(hosts, tenants())
    assert (order(plan), codes(plan)) == ([], {"sm1": ["foreign-sm"], "sm2": ["foreign-sm"]})
    assert order(plan_of(hosts, {**tenants(), "rdma_sm_foreign_master": "Allow"})) == ["sm2", "sm1"]


def test_a_standby_that_already_runs_is_not_raised_above_a_foreign_master():
    """Debian's package starts one at priority 0."""
    hosts = {"sm1": run_opensm(member(1, master=99), 1, "STANDBY")}
    plan = plan_of(hosts, tenants([guid(3)], [guid(4)]), groups={"subnet_managers": ["sm1"]})
    assert (order(plan), codes(plan)) == ([], {"sm1": ["foreign-sm"]})


def test_a_foreign_master_is_not_taken_for_an_sm_that_has_no_driver():
    dark = member(2).without("/sys/class/infiniband/*", "*/infiniband/mlx5_0")
    plan = plan_of({"sm1": member(1, master=99), "sm2": dark}, {})
    assert (order(plan), codes(plan)) == ([], {"sm1": ["foreign-sm"]})


def test_a_standby_without_partitions_is_not_raised_above_a_master_with_some():
    standby = run_opensm(member(1, master=2), 1, "STANDBY")
    plan = plan_of({"sm1": standby, "sm2": run_opensm(member(2, master=2), 2, partitions=FOREIGN)}, {})
    assert (order(plan), codes(plan)["sm1"]) == ([], ["partitions-would-open"])


def test_a_standby_that_may_compete_does_not_undo_the_keys_that_it_sees():
    standby = run_opensm(member(1, master=99, pkeys=(0x7FFF,)), 1, "STANDBY")
    plan = plan_of({"sm1": standby}, {"rdma_sm_foreign_master": "allow"}, groups={"subnet_managers": ["sm1"]})
    assert (order(plan), codes(plan)) == ([], {"sm1": ["partitions-would-open"]})


def test_an_opensm_started_by_hand_is_not_touched(site):
    site["sm2"].output("opensm-units", "")
    assert codes(plan_of(site, tenants())) == {"sm2": ["sm-already-running"]}


def test_an_sm_that_left_the_group_is_stopped(site):
    plan = plan_of(site, tenants(), groups={"subnet_managers": ["sm1"]})
    assert (order(plan), plan.steps["opensm"]["sm2"][0].args.state) == (["sm2"], "stopped")


def test_a_master_is_not_stopped_for_a_successor_that_lacks_the_partitions(site):
    site.update(sm2=run_opensm(member(2), 2, "STANDBY"), c=None)
    plan = plan_of(site, tenants(red=["a", "c"]), groups={"subnet_managers": ["sm2"]})
    assert (order(plan), codes(plan)) == ([], {"sm2": ["member-guids-unknown"]})
    assert order(plan_of(site, tenants(), groups={"subnet_managers": ["sm2"]})) == ["sm2", "sm1"]


def test_two_ports_on_one_fabric_get_one_instance():
    host = member(1).card("0000:42:00.0", driver="mlx5_core").port("mlx5_1", guid=int(guid(5), 16))
    host.outputs["sminfo", "mlx5_1/1"] = host.outputs["sminfo", PORT]
    changes = lines(plan_of({"sm1": host}, {}, groups={"subnet_managers": ["sm1"]}))
    assert [change for change in changes if "opensm on" in change] == [f"start opensm on {PORT} ({guid(1)})"]


@pytest.mark.parametrize("distribution", ["debian", "rocky"])
def test_an_sm_is_bound_anew_to_its_swapped_card(distribution):
    only = {"subnet_managers": ["sm1"]}
    old = provision({"sm1": member(1, distribution=distribution)}, {}, groups=only)["sm1"]
    new = member(9, None, distribution, state="INIT")
    new.texts.update({path: text for path, text in old.texts.items() if path.startswith("/etc/")})
    changes = lines(plan_of({"sm1": new}, {}, groups=only))
    bound_in = "/etc/default/opensm" if distribution == "debian" else "/etc/rdma/opensm.conf"
    assert changes[:3] == [f"write {bound_in}", f"write {layouts.KNOWN_GUIDS}", f"start opensm on {PORT} ({guid(9)})"]
