import dataclasses

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import WHOLE_HOST, Finding
from ansible_collections.linkup.rdma.plugins.module_utils.base.operations import Change
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers.api import DRIVERS, DriversResult
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.ipoib.request import parse_interfaces
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.api import (
    CONFIGURE_SM,
    RELOAD,
    ConfigureResult,
)
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.port_mode.api import SET_MODES
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan, Step
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.ipoib.plan import plan_ipoib
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.ipoib.subject import SUBJECT
from support.hosts import healthy
from support.ipoib import GUID, add_link, configured, ipoib_host, running
from support.racks import make_inventory, make_rack

FABRIC = {
    "rdma_default_partition": "limited",
    "rdma_partitions": [
        {"name": "storage", "pkey": "0x0010", "full": "a", "ipoib": {"mtu": 4096}},
        {"name": "jobs", "pkey": "0x0020", "full": "all"},
        {"name": "guests", "pkey": "0x0030", "full": f"{GUID + 0x10:#018x}", "ipoib": True},
    ],
}


def by_host(entries):
    return {name: {"rdma_ipoib": entry} for name, entry in entries.items()}


def mistakes(variables=FABRIC, **entries):
    inventory = make_inventory(["a", "b"], variables, by_host(entries))
    return [mistake.problem for check in SUBJECT.checks for mistake in check(inventory)]


def plan_for(hosts, variables=FABRIC, plan=None, **entries):
    plan = plan or Plan()
    plan_ipoib(make_rack(hosts, variables, host_variables=by_host(entries)), plan)
    return plan


def refused(plan):
    return {name: [finding.code for finding in findings] for name, findings in plan.findings.items()}


@pytest.mark.parametrize(
    "written",
    [
        "10.10.0.5/16",
        [" 10.10.0.5/255.255.0.0 ", None],
        {"Address": ["10.10.0.5/16"], "MODE": "Datagram", "mtu": None},
    ],
)
def test_spellings_of_one_entry(written):
    [entry] = make_inventory(["a"], {"rdma_ipoib": written}).hosts["a"].ipoib
    assert (entry.address, entry.mode, entry.mtu) == (["10.10.0.5/16"], "datagram", None)


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ("10.10.0.5", "no prefix length"),
        ("10.10.0.256/24", "not an IP address"),
        ("10.10.0.5/24\nDNS=1.1.1.1", "not an IP address"),
        ("fd00::5%a b/64", "not an IP address"),
        ("10.10.0.0/24", "first or last"),
        ("224.0.0.1/24", "ordinary"),
        ({"partition": "storage"}, "address is missing"),
        ({"address": "10.0.0.1/8", "mtu": 4096}, "write 4092"),
        ({"address": "10.0.0.1/8", "mtu": 9000}, "needs mode: connected"),
        ({"address": "10.0.0.1/8", "mtu": True}, "not an MTU"),
        ({"address": "fd00::1/64", "mtu": 1020}, "too small for IPv6"),
        ({"address": "10.0.0.1/8", "mode": "rc"}, "datagram or connected"),
        ({"address": "10.0.0.1/8", "partition": "storage", "pkey": 16}, "keep one"),
    ],
)
def test_a_bad_entry_is_named(entry, words):
    with pytest.raises(InventoryError, match=f"rdma_ipoib.*{words}"):
        make_inventory(["a"], {"rdma_ipoib": entry})


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({"b": {"partition": "storage", "address": "10.0.0.2/8"}}, "no member of 'storage'"),
        ({"b": {"pkey": "0x8010", "address": "10.0.0.2/8"}}, "no member of 'storage'"),
        ({"a": {"partition": "storag", "address": "10.0.0.1/8"}}, "did you mean storage"),
        ({"a": {"pkey": "0x0040", "address": "10.0.0.1/8"}}, "no entry of rdma_partitions"),
        ({"a": {"partition": "jobs", "address": "10.0.0.1/8"}}, "no IPoIB network"),
        ({"a": {"address": "10.0.0.1/8", "mtu": 4092}}, "more than the 2044"),
        ({"a": "10.0.0.1/8", "b": "10.0.0.1/24"}, "is a's too"),
        ({"a": "fd00::1/64", "b": "FD00:0:0::1/64"}, "is a's too"),
        ({"a": {"address": ["10.0.0.1/8", "10.0.0.1/8"]}}, "twice"),
        ({"a": ["10.0.0.1/8", {"partition": "storage", "address": "10.1.0.1/16"}]}, "overlap"),
    ],
)
def test_mistakes_found_before_any_host_is_contacted(entries, words):
    [problem] = mistakes(**entries)
    assert words in problem


def test_near_cases_pass():
    storage = {"partition": "STORAGE", "address": ["10.1.0.1/16", "fd00::1/64"], "mtu": 4092}
    assert (
        mistakes(a=["10.0.0.1/16", storage], b=["10.0.0.2/16", {"partition": "guests", "address": "10.3.0.2/16"}]) == []
    )
    assert mistakes({}, a={"pkey": "0x0040", "address": "10.0.0.1/8", "mtu": 4092}) == []


def test_the_step_has_the_partitions_key_and_mtu_and_the_module_takes_it():
    plan = plan_for({"a": ipoib_host()}, a={"partition": "storage", "address": "10.20.0.1/24"})
    [step] = plan.steps["ipoib"]["a"]
    [request] = parse_interfaces(step.args.interfaces)
    assert (request.pkey, request.mtu) == (0x10, 4092)
    assert "configure ib0.8010 through systemd-networkd: 10.20.0.1/24, P_Key 0x0010, datagram, MTU 4092" in map(
        str, step.changes
    )


def test_a_converged_host_has_no_work_and_only_an_empty_list_removes():
    hosts = {"a": configured(ipoib_host(), {"address": "10.10.0.1/24"}), "b": ipoib_host(guid=GUID + 1)}
    assert plan_for(hosts, {}, a="10.10.0.1/24").steps == {}
    assert plan_for(hosts, {}).steps == plan_for(hosts, {}, a=None).steps == {}
    [step] = plan_for(hosts, {}, a=[]).steps["ipoib"]["a"]
    assert (list(map(str, step.changes)), step.args.interfaces) == (["remove ib0 (10.10.0.1/24, datagram)"], [])


def test_membership_by_guid_picks_the_port_or_is_refused():
    entry, host = {"partition": "guests", "address": "10.30.0.1/24"}, ipoib_host()
    assert refused(plan_for({"a": host}, a=entry)) == {"a": ["ipoib-not-member"]}
    add_link(host.card("0000:81:00.0").port("mlx5_1", guid=GUID + 0x10), "ib1", guid=GUID + 0x10)
    assert "configure ib1.8030" in plan_for({"a": host}, a=entry).steps["ipoib"]["a"][0].changes[-1].text


def test_an_address_that_another_host_holds_is_refused_unless_linkup_will_take_it_away():
    by_hand = ipoib_host(guid=GUID + 1, addresses=["10.10.0.1/24"])
    assert refused(plan_for({"a": ipoib_host(), "b": by_hand}, {}, a="10.10.0.1/24")) == {
        "a": ["ipoib-address-duplicate"]
    }
    by_linkup = configured(ipoib_host(guid=GUID + 1), {"address": "10.10.0.1/24"})
    hosts, duplicate = {"a": ipoib_host(), "b": by_linkup}, {"a": ["ipoib-address-duplicate"]}
    assert refused(plan_for(hosts, {}, a="10.10.0.1/24", b=[])) == {}
    assert refused(plan_for(hosts, {}, a="10.10.0.1/24")) == duplicate
    impossible = {"address": "10.10.0.2/24", "mode": "connected"}
    assert refused(plan_for(hosts, {}, a="10.10.0.1/24", b=impossible)) == {
        **duplicate,
        "b": ["ipoib-mode-unsupported"],
    }


def test_a_host_that_has_failed_gives_no_address_up():
    hosts = {"a": ipoib_host(), "b": configured(ipoib_host(guid=GUID + 1), {"address": "10.10.0.1/24"})}
    failure = StepResult("drivers", DRIVERS, DriversResult(), findings=[Finding("step-failed", WHOLE_HOST, "", "", "")])
    plan = Plan()
    plan_ipoib(make_rack(hosts, host_variables=by_host({"a": "10.10.0.1/24", "b": []}), results={"b": [failure]}), plan)
    assert refused(plan) == {"a": ["ipoib-address-duplicate"]}


def test_an_address_stays_on_its_partition_when_the_managers_move_index_0():
    host = configured(ipoib_host(pkey=0x8010), {"address": "10.20.0.1/24", "mtu": 4092})
    rack = make_rack({"a": host}, FABRIC, host_variables=by_host({"a": {"pkey": 16, "address": "10.20.0.1/24"}}))
    done = dataclasses.replace(
        rack.hosts["a"], results=[StepResult("opensm", CONFIGURE_SM, ConfigureResult(), [Change(RELOAD, "", "")])]
    )
    plans = [Plan(), Plan({"opensm": {"a": [Step(CONFIGURE_SM)]}}), Plan()]
    for each, plan in zip((rack, rack, dataclasses.replace(rack, hosts={"a": done})), plans, strict=True):
        plan_ipoib(each, plan)
    assert [plan.has_work("ipoib", "a") for plan in plans] == [False, True, True]
    assert "configure ib0.8010" in plans[-1].steps["ipoib"]["a"][0].changes[-1].text


def test_a_missing_interface_waits_for_an_earlier_stage_that_may_bring_it():
    hosts = {"a": running(healthy(link_layer="Ethernet"), "networkd")}
    assert refused(plan_for(hosts, a="10.10.0.1/24")) == {"a": ["ipoib-missing"]}
    earlier = Plan()
    earlier.add("firmware", "a", Step(SET_MODES))
    plan = plan_for(hosts, plan=earlier, a="10.10.0.1/24")
    assert (refused(plan), "10.10.0.1/24" in plan.notes["a"][0]) == ({}, True)
