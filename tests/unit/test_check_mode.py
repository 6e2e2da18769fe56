"""Check mode fails for what the plan would leave broken, and for nothing that it would fix."""

import re

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.roles import errors_of_role
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.unfixed import unfixed
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import FAULTS
from support.command import CHECKOUT
from support.fabrics import PORT, member, provision, sm_records
from support.firmware import CX6, flint_query
from support.hosts import HostBuilder, healthy
from support.ipoib import GUID, ipoib_host, running
from support.racks import make_rack
from support.recorded import host_with, since

PCI = "0000:41:00.0"
ONE, TWO = {"slot": 1}, {"slot": 2}
MANAGED = {"groups": {"subnet_managers": ["a"]}}
IB = {"rdma_ports": {"mode": "ib"}}


def errors(builders, variables=None, **options):
    rack = make_rack(builders, variables, check_mode=True, **options)
    found = unfixed(rack, make_plan(rack))
    return [(name, each.code) for name, findings in found.items() for each in findings if each.severity == "error"]


def in_ethernet_mode():
    builder = healthy(link_layer="Ethernet", state="DOWN").output("flint", flint_query(CX6.new, CX6.new, CX6.psid), PCI)
    table = "Configurations:  Default  Current  Next Boot\n  LINK_TYPE_P1  IB(1)  ETH(2)  ETH(2)\n"
    return builder.output("mstconfig", table, PCI)


@pytest.mark.parametrize(
    ("cards", "code"),
    [
        ([ONE], "port-not-found"),
        ([ONE, TWO | {"state": "DOWN"}], "link-polling"),
        ([ONE, TWO | {"rate": "100 Gb/sec (2X HDR)"}], "link-degraded"),
        ([ONE, TWO | {"state": "INIT"}], "no-subnet-manager"),
    ],
)
def test_a_fault_that_no_plan_fixes_fails_even_beside_other_work(cards, code):
    broken = since(host_with(ONE, TWO), host_with(*cards)).without("/etc/modules-load.d/*")
    builders = {"a": broken, "b": HostBuilder().card()}
    assert errors(builders) == [("a", code)]
    rack = make_rack(builders, check_mode=True)
    assert [(name, found[0].code) for name, found in errors_of_role("prove", rack, ["drivers"]).items()] == [
        ("a", code)
    ]


def test_a_bare_rack_has_no_error():
    builders = {name: running(HostBuilder().card(), "networkd") for name in "ab"}
    addresses = {name: {"rdma_ipoib": {"address": f"192.0.2.{at}/24"}} for at, name in enumerate("ab", 1)}
    assert errors(builders, {"rdma_ports": {"mode": "ib", "count": 1}}, host_variables=addresses, **MANAGED) == []


@pytest.mark.parametrize("manager", [member(1, master=None, state="INIT"), HostBuilder().card()], ids=["up", "bare"])
def test_ports_wait_for_a_manager_only_if_the_plan_starts_one(manager):
    builders = {"a": manager, "b": member(2, master=None, state="INIT")}
    assert errors(builders, **MANAGED) == []
    assert ("b", "no-subnet-manager") in errors(builders)


def test_a_missing_key_is_an_error_only_if_the_run_leaves_the_manager_out():
    builders = provision({"a": member(1), "b": member(2)}, {"rdma_default_partition": "full"}, **MANAGED)
    tenant = {"rdma_default_partition": "full", "rdma_partitions": {"name": "jobs", "pkey": "0x0010", "full": "b"}}
    assert errors(builders, tenant, **MANAGED) == []
    assert errors(builders | {"a": None}, tenant, **MANAGED) == [("b", "pkey-missing")]


@pytest.mark.parametrize(("activation", "left"), [("reset", []), ("manual", [("a", "port-mode-mismatch")])])
def test_a_port_mode_is_fixed_only_if_the_plan_activates_it(activation, left):
    assert errors({"a": in_ethernet_mode()}, IB | {"rdma_activation": activation}) == left


def test_a_cable_may_lead_to_a_host_that_is_yet_to_come_up():
    assert errors({"a": healthy(state="DOWN"), "b": HostBuilder().card()}, IB) == []
    assert errors({"a": healthy(state="DOWN")}, IB) == [("a", "link-polling")]


@pytest.mark.parametrize(("engine", "left"), [("ftree", [("a", "routing-fallback")]), ("updn", [])])
def test_a_restart_fixes_a_routing_fallback_only_with_another_engine(engine, left):
    builders = provision({"a": member(1)}, {"rdma_sm_options": {"routing_engine": "ftree"}}, **MANAGED)
    line = "Jan 01 00:00:00 1 [A] 0x02 -> osm_ucast_mgr_process: minhop tables configured on all switches\n"
    builders["a"].text("/var/log/opensm.log", line)
    assert errors(builders, {"rdma_sm_options": {"routing_engine": engine, "lmc": 1}}, **MANAGED) == left


def test_stopping_a_former_manager_does_not_excuse_a_stranger():
    builders = provision({"a": member(1), "b": member(2)}, {}, groups={"subnet_managers": ["a", "b"]})
    builders["a"].output("sm-records", sm_records(1, 2), PORT)
    assert errors(builders, **MANAGED) == []
    builders["a"].output("sm-records", sm_records(1, 2, 9), PORT)
    assert errors(builders, **MANAGED) == [("a", "sm-unknown-standby")]


def test_work_on_a_third_host_does_not_excuse_a_duplicate_address():
    builders = {name: ipoib_host(guid=GUID + 0x10 * at, addresses=["192.0.2.1/24"]) for at, name in enumerate("ab")}
    builders["c"] = ipoib_host(guid=GUID + 0x40)
    found = errors(builders, host_variables={"c": {"rdma_ipoib": "192.0.2.3/24"}})
    assert found == [(name, "ipoib-address-duplicate") for name in "ab"]


def test_a_role_does_not_count_on_one_that_the_play_lacks():
    rack = make_rack({"a": HostBuilder().card()}, check_mode=True)
    assert errors_of_role("prove", rack)["a"][0].code == "rdma-driver-not-loaded"


def test_each_code_that_a_plan_may_fix_exists():
    texts = [path.read_text() for path in CHECKOUT.glob("plugins/plugin_utils/subjects/*/forecast.py")]
    named = {code for text in texts for code in re.findall(r'"([a-z]+(?:-[a-z]+)+)"', text)}
    assert named
    assert named <= set(FAULTS)
