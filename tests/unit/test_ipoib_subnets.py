"""No plan cuts an IP subnet, and a refusal on the SMs holds back the interfaces that depend on them."""

import dataclasses

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import WHOLE_HOST, Finding
from ansible_collections.linkup.rdma.plugins.module_utils.base.operations import WRITE, Change
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.run_lock import RUN_LOCK
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers.api import DRIVERS, DriversResult
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.api import (
    CONFIGURE_SM,
    RELOAD,
    ConfigureResult,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.ipoib import addresses as planner
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.ipoib.subject import SUBJECT as IPOIB
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.subject import SUBJECT as FABRIC
from support.command import linkup
from support.fabrics import guid, member, provision
from support.ipoib import add_link, configured, running, set_addresses
from support.racks import make_rack, rack_findings

NUMBERS = {"sm1": 1, "sm2": 2, "nfs": 3, "a": 4, "b": 5}
GROUPS = {"subnet_managers": ["sm1", "sm2"], "clients": ["a", "b"]}
USERS = ("nfs", "a", "b")
JOBS = {"name": "jobs", "pkey": "0x0010", "full": "clients"}
FILES = {"name": "files", "pkey": "0x0020", "full": "nfs", "limited": "clients", "ipoib": True}
PARTITIONS = "/etc/opensm/partitions.conf"
CUT, HELD = ["ipoib-subnet-cut"], ["ipoib-held"]


@pytest.fixture(autouse=True)
def beside_no_inventory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tenants(*partitions, default="limited"):
    return {"rdma_default_partition": default, "rdma_partitions": list(partitions)}


def address(name):
    return f"10.10.0.{NUMBERS[name]}/24"


def on(partition=None, names=USERS):
    return {name: {"rdma_ipoib": {"address": address(name), "partition": partition}} for name in names}


def site(variables=None, names=USERS, **entry):
    hosts = {
        name: running(add_link(member(number), guid=int(guid(number), 16)), "networkd")
        for name, number in NUMBERS.items()
    }
    provision(hosts, variables or {}, groups=GROUPS)
    for name in names:
        configured(hosts[name], {"address": address(name), "mtu": 2044, **entry})
    return hosts


def outcome(hosts, variables, addresses, subjects=(FABRIC, IPOIB), lost=(), groups=GROUPS, **options):
    """The hosts with work in each stage, and each host's codes."""
    rack = make_rack(hosts, variables, host_variables=addresses, groups=groups, **options)
    plan = make_plan(dataclasses.replace(rack, lost=dict.fromkeys(lost, ())), subjects)
    work = {stage: sorted(names) for stage, names in plan.steps.items()}
    return work, {name: [finding.code for finding in findings] for name, findings in plan.findings.items()}


MANAGERS_ONLY = ({"opensm": ["sm1", "sm2"]}, {})
MOVED = ({"opensm": ["sm1", "sm2"], "ipoib": sorted(USERS)}, {})


@pytest.mark.parametrize("names", [USERS, ("sm1", *USERS), ("sm1", "a")], ids=["members", "and the master", "a pair"])
@pytest.mark.parametrize("listed", [True, False], ids=["in rdma_ipoib", "rdma_ipoib is lost"])
def test_the_first_tenant_does_not_cut_the_default_network(names, listed):
    addresses = on(names=names) if listed else {}
    assert outcome(site(names=names), tenants(JOBS), addresses) == ({}, {"sm1": CUT})
    assert outcome(site(names=names), tenants(JOBS, default="full"), addresses) == MANAGERS_ONLY


def test_the_refusal_says_how_to_move_the_addresses_and_one_run_then_does():
    rack = make_rack(site(), tenants(JOBS), host_variables=on(), groups=GROUPS)
    [finding] = make_plan(rack, [FABRIC]).findings["sm1"]
    assert "10.10.0.0/24" in finding.seen
    assert "write partition: with its name" in finding.fix
    assert outcome(site(), tenants(JOBS, FILES), on("files")) == MOVED


def test_addresses_set_by_hand_are_not_cut_either_and_those_cut_before_hold_nothing_back():
    for before, expected in ((None, ({}, {"sm1": CUT})), (tenants(), MANAGERS_ONLY)):
        hosts = site(before, names=())
        for name in NUMBERS:
            set_addresses(hosts[name], "ib0", [address(name)])
        assert outcome(hosts, tenants(JOBS), {}) == expected


def test_hosts_outside_the_run_count_by_the_inventory():
    managers_alone = site() | dict.fromkeys(USERS)
    assert outcome(managers_alone, tenants(JOBS), on()) == ({}, {"sm1": CUT})
    assert outcome(managers_alone, tenants(JOBS, FILES), on("files")) == ({}, {"sm1": CUT})
    assert outcome(managers_alone, tenants(JOBS, FILES), on("files"), lost=USERS) == MANAGERS_ONLY
    moved = site(tenants(FILES), pkey="0x0020") | dict.fromkeys(USERS)
    assert outcome(moved, tenants(JOBS, FILES), on("files")) == MANAGERS_ONLY


def test_limited_clients_with_a_full_server_are_whole():
    default = {"name": "Default", "pkey": "0x7fff", "full": "nfs"}
    assert outcome(site(), tenants(default, JOBS), on()) == MANAGERS_ONLY
    by_hand = site(names=("a", "b"))
    set_addresses(by_hand["nfs"], "ib0", [address("nfs")])
    assert outcome(by_hand, tenants(default, JOBS), on(names=("a", "b"))) == MANAGERS_ONLY


@pytest.mark.parametrize(
    ("server", "absent", "whole"),
    [("nfs", {}, False), ("nfs", {"nfs": None}, True), (guid(9), {}, True), (guid(3), {}, False)],
    ids=["with no address", "not surveyed", "an appliance", "by GUID with no address"],
)
def test_a_server_whose_address_cannot_be_seen_is_taken_to_have_one(server, absent, whole):
    work, codes = outcome(
        site(tenants(), names=()) | absent, tenants({**FILES, "full": server}), on("files", ("a", "b"))
    )
    assert (bool(work), codes) == (whole, {} if whole else {"sm1": CUT, "a": CUT, "b": CUT})


def test_the_only_manager_can_talk_to_one_other_host():
    names, groups = ("sm1", "a"), {**GROUPS, "subnet_managers": ["sm1"]}
    hosts = site(names=names)
    del hosts["sm2"]
    assert outcome(hosts, tenants(JOBS), on(names=names), groups=groups) == ({"opensm": ["sm1"]}, {})


@pytest.mark.parametrize("others", [on(names=["nfs"]), {}], ids=["listed", "not listed"])
def test_a_subnet_is_not_moved_by_half(others):
    variables = tenants({**FILES, "full": list(USERS)}, default="full")
    assert outcome(site(variables), variables, on("files", ("a", "b")) | others) == ({}, {"a": CUT, "b": CUT})


def test_index_0_does_not_take_half_a_subnet_along():
    first = {**JOBS, "ipoib": True, "index0": True}
    assert outcome(site(), tenants(first, default="full"), on())[0] == {}
    assert outcome(site(), tenants(first, default="full"), {}) == ({}, {"sm1": CUT})


def test_a_host_that_cannot_move_its_address_holds_the_others():
    failure = StepResult("drivers", DRIVERS, DriversResult(), findings=[Finding("step-failed", WHOLE_HOST, "", "", "")])
    work, codes = outcome(site(), tenants(JOBS, FILES), on("files"), results={"nfs": [failure]})
    assert (work, codes) == ({}, {"sm1": CUT, "a": CUT, "b": CUT})


def test_a_host_can_be_taken_out_of_a_tenant_with_an_address_left_on_it():
    hosts = site(tenants(FILES), pkey="0x0020")
    assert outcome(hosts, tenants({**FILES, "limited": "a"}), on("files", ("nfs", "a"))) == MANAGERS_ONLY


def test_a_network_that_is_cut_fails_validate_and_the_preview(tmp_path):
    found = rack_findings(site(tenants()), tenants(), host_variables=on(), groups=GROUPS)
    assert [name for name in found if any(each.code in CUT for each in found[name])] == list(USERS)
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": {"vars": tenants(), "hosts": on()}}))
    run = linkup("partitions", "-i", tmp_path / "hosts.yml")
    assert (run.returncode, run.stdout, "10.10.0.0/24" in run.stderr) == (1, "", True)


@pytest.mark.parametrize("subjects", [(FABRIC, IPOIB), (IPOIB,)], ids=["provision", "the role alone"])
def test_lost_partitions_remove_no_interface(subjects):
    hosts = site(tenants(FILES), pkey="0x0020")
    assert outcome(hosts, {}, {}, subjects)[0] == {}
    work, codes = outcome(hosts, {"rdma_ipoib": []}, {}, subjects)
    assert (work, [codes[name] for name in USERS]) == ({}, [HELD] * 3)


def foreign_file(hosts):
    hosts["sm2"].text(PARTITIONS, "Default=0x7fff,ipoib: ALL=full;\n")


def left_out(hosts):
    hosts["sm2"] = None


def never_seen(hosts):
    hosts["new"] = None
    return {"variables": tenants({**JOBS, "full": "new"}, FILES)}


def rolled_back(hosts):
    wrote = StepResult("opensm", CONFIGURE_SM, ConfigureResult(), [Change(WRITE, PARTITIONS, "")])
    failed = StepResult(
        "opensm",
        CONFIGURE_SM,
        ConfigureResult(),
        [Change(RELOAD, "", "")],
        [Finding("pkey-readback-failed", WHOLE_HOST, "", "", "")],
    )
    return {"results": {"sm1": [failed], "sm2": [wrote]}}


def all_failed(hosts):
    locked = StepResult("lock", RUN_LOCK, RUN_LOCK.result(), findings=[Finding("run-locked", WHOLE_HOST, "", "", "")])
    return {"results": {"sm1": [locked], "sm2": [locked]}}


def all_lost(hosts):
    hosts.update(sm1=None, sm2=None)
    return {"lost": ["sm1", "sm2"]}


TROUBLES = [foreign_file, left_out, never_seen, rolled_back, all_failed, all_lost]


@pytest.mark.parametrize("trouble", TROUBLES)
def test_no_interface_is_removed_while_the_managers_cannot_follow(trouble):
    hosts = site(tenants(FILES), pkey="0x0020")
    options = {"variables": tenants(JOBS), **(trouble(hosts) or {})}
    work, codes = outcome(hosts, addresses={name: {"rdma_ipoib": []} for name in USERS}, **options)
    assert ("ipoib" in work, [codes[name] for name in USERS]) == (False, [HELD] * 3)


@pytest.mark.parametrize("trouble", TROUBLES)
def test_no_address_moves_while_the_managers_cannot_follow(trouble):
    hosts = site()
    options = {"variables": tenants(JOBS, FILES), **(trouble(hosts) or {})}
    work, codes = outcome(hosts, addresses=on("files"), **options)
    assert ("ipoib" in work, [codes[name] for name in USERS]) == (False, [HELD] * 3)


def test_an_address_on_a_key_that_the_port_has_does_not_wait_for_the_managers():
    hosts = site(tenants(FILES), names=("nfs", "a"), pkey="0x0020") | {"sm2": None}
    assert outcome(hosts, tenants(JOBS, FILES), on("files")) == ({"ipoib": ["b"]}, {"sm1": ["sm-left-out"]})


def test_no_working_address_moves_to_a_new_key_without_the_managers_in_the_run():
    hosts = site() | {"sm1": None, "sm2": None}
    assert outcome(hosts, tenants(JOBS, FILES), on("files")) == ({}, dict.fromkeys(USERS, HELD))


def test_a_subnet_that_was_cut_before_holds_back_no_change_that_leaves_it_alone():
    """The first release let a parent have an address on a limited default partition."""
    before, evicted = tenants(JOBS, FILES), tenants({**JOBS, "full": "a"}, FILES)
    assert outcome(site(before), evicted, on()) == MANAGERS_ONLY
    assert outcome(site(before) | dict.fromkeys(USERS), evicted, on()) == MANAGERS_ONLY
    both = {
        name: {"rdma_ipoib": [{"address": address(name)}, {"address": f"10.20.0.{number}/24", "partition": "files"}]}
        for number, name in enumerate(USERS, 1)
    }
    assert outcome(site(before), before, both) == ({"ipoib": sorted(USERS)}, {})
    assert outcome(site(before, names=("nfs", "a")), before, on()) == ({}, {"b": CUT})


def test_clients_outside_the_run_do_not_lose_their_server():
    hosts = site(tenants(FILES), pkey="0x0020") | dict.fromkeys(USERS)
    demoted = {**FILES, "full": [], "limited": list(USERS)}
    assert "ipoib-subnet-cut" in outcome(hosts, tenants(demoted), on("files"))[1]["sm1"]


def test_a_host_can_be_taken_out_of_a_tenant_at_index_0_with_an_address_left_on_it():
    first = {**JOBS, "full": list(USERS), "ipoib": True, "index0": True}
    hosts = site(tenants(first))
    for name in USERS:
        hosts[name].text("/sys/class/net/ib0/pkey", "0x8010\n")
    assert outcome(hosts, tenants({**first, "full": ["nfs", "a"]}), on(names=("nfs", "a"))) == MANAGERS_ONLY
    assert outcome(hosts, tenants({**first, "index0": False}), {}) == ({}, {"sm1": CUT})


def test_a_chain_of_addresses_that_stay_taken_costs_no_more_than_its_length(monkeypatch):
    def entry(number):
        return {"address": f"10.10.0.{number}/24"}

    hosts = {
        f"n{number}": configured(
            running(add_link(member(number), guid=int(guid(number), 16)), "networkd"), entry(number)
        )
        for number in range(1, 21)
    }
    shifted = {f"n{number}": {"rdma_ipoib": entry(number + 1)} for number in range(1, 20)}
    asked, taken_address = [], planner._taken_address
    monkeypatch.setattr(planner, "_taken_address", lambda *given: asked.append(1) or taken_address(*given))
    assert outcome(hosts, {}, shifted, groups={}) == ({}, {name: ["ipoib-address-duplicate"] for name in shifted})
    assert len(asked) <= 2 * len(hosts)
