"""Which port an address goes on, and that it stays there."""

import re

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.ipoib.request import parse_interfaces
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.ipoib.plan import plan_ipoib
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.ipoib.subject import SUBJECT
from support.ipoib import configured, work_on
from support.racks import make_inventory, make_rack
from support.rails import PORTS, SLOTS, port_guid, rail_host
from support.recorded import since

ADDRESS = "10.20.0.1/24"
ON_JOBS = {"partition": "jobs", "address": ADDRESS}
KEYS = (0x7FFF, 0x8010)


def variables(entry, rdma_ports=PORTS, **keys):
    jobs = {"name": "jobs", "pkey": "0x0010", "full": "a", "ipoib": True, "ports": "rails", **keys}
    return {"rdma_default_partition": "full", "rdma_partitions": jobs, "rdma_ports": rdma_ports, "rdma_ipoib": entry}


def outcome(host, entry=ON_JOBS, **more):
    """The interface that the module gives the address, or the code of the refusal."""
    plan, rack = Plan(), make_rack({"a": host}, variables(entry, **more))
    plan_ipoib(rack, plan)
    if not plan.steps:
        return plan.findings["a"][0].code if plan.findings else None
    interfaces = plan.steps["ipoib"]["a"][0].args.interfaces
    assert parse_interfaces(interfaces)
    work = work_on(host, *interfaces, ports=rack.hosts["a"].settings.port_requests)
    return next(each.name for each in work.wanted if each.addresses)


def on_second_rail():
    entry = {"address": ADDRESS, "pkey": "0x0010", "mtu": 2044, "match": {"pci": SLOTS[1]}}
    return configured(rail_host(1, pkeys=KEYS), entry)


def with_files(host, of, slots=True):
    files = {path: text for path, text in of.texts.items() if "linkup-ipoib" in path}
    host.texts.update(files if slots else {path: re.sub(r" slot=\S+", "", text) for path, text in files.items()})
    return host


@pytest.mark.parametrize(
    ("entry", "partition", "expected"),
    [
        ({"address": ADDRESS, "match": {"name": "storage"}}, {}, "ib2"),
        (ON_JOBS, {"ports": "storage"}, "ib2.8010"),
        ({"address": ADDRESS, "pkey": "0x0010"}, {"ports": "storage"}, "ib2.8010"),
        ({**ON_JOBS, "match": {"pci": list(SLOTS[1:])}}, {"ports": "storage"}, "ib2.8010"),
        ({**ON_JOBS, "match": {"pci": SLOTS[2]}}, {}, "ipoib-not-member"),
        ({"address": ADDRESS}, {"ports": "storage", "index0": True}, "ib2"),
        ({"address": ADDRESS, "match": {"name": "rails"}}, {"ports": "storage", "index0": True}, "ib0"),
    ],
)
def test_an_address_goes_only_on_the_ports_of_its_partition(entry, partition, expected):
    assert outcome(rail_host(1), entry, **partition) == expected


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"address": ADDRESS, "match": {"name": "rail"}}, "has the name rail; did you mean rails?"),
        ({**ON_JOBS, "match": {"name": "storage"}}, "'jobs' has only the ports named rails"),
    ],
)
def test_a_wrong_name_is_a_mistake_in_the_inventory(entry, words):
    inventory = make_inventory(["a"], variables(entry))
    [mistake] = (mistake for check in SUBJECT.checks for mistake in check(inventory))
    assert words in mistake.problem


@pytest.mark.parametrize("slots", [True, False], ids=["today's files", "files with no slot"])
def test_a_new_card_that_lacks_the_key_gets_the_address_of_its_slot(slots):
    before = on_second_rail()
    assert outcome(with_files(before, before, slots)) is None
    swapped = rail_host(1, (0, 7, 2), pkeys=KEYS, ports={1: {"pkeys": (0x7FFF,)}})
    assert outcome(with_files(swapped, on_second_rail(), slots)) == "ib1.8010"


def test_the_slot_outweighs_the_names_of_interfaces():
    swapped = rail_host(1, (7, 0, 2), slots=(SLOTS[1], SLOTS[0], SLOTS[2]), pkeys=KEYS)
    assert outcome(with_files(swapped, on_second_rail())) == "ib0.8010"


def test_a_new_card_in_another_slot_is_found_by_the_hosts_record():
    swapped = rail_host(1, (0, 7, 2), slots=(SLOTS[0], "0000:5a:00.0", SLOTS[2]), pkeys=KEYS)
    assert outcome(since(rail_host(1), with_files(swapped, on_second_rail()))) == "ib1.8010"


def test_a_new_card_in_ethernet_mode_does_not_send_the_address_elsewhere():
    swapped = rail_host(1, (0, 7, 2), pkeys=KEYS, ports={1: {"link_layer": "Ethernet"}}).without("/sys/class/net/ib1/*")
    assert outcome(with_files(swapped, on_second_rail())) == "ipoib-missing"


def test_a_partition_that_still_lists_the_old_card_does_not_send_the_address_elsewhere():
    swapped = with_files(rail_host(1, (0, 7, 2), pkeys=KEYS), on_second_rail())
    assert outcome(swapped, full=[port_guid(1, 0), port_guid(1, 1)]) == "ipoib-not-member"
    assert outcome(swapped, full=[port_guid(1, 0), port_guid(1, 7)]) == "ib1.8010"


def test_an_address_waits_for_a_card_that_fell_off_the_bus_until_the_inventory_moves_it():
    host = with_files(rail_host(1, (0, None, 2), pkeys=KEYS), on_second_rail())
    assert outcome(host, rdma_ports=[{**PORTS[0], "count": 2}]) == "ipoib-missing"
    since(rail_host(1), host)
    assert outcome(host) == "ipoib-missing"
    assert outcome(host, {**ON_JOBS, "match": {"pci": SLOTS[0]}}) == "ib0.8010"
    assert outcome(host, rdma_ports=[*PORTS, {"match": {"pci": SLOTS[1]}, "state": "unused"}]) == "ib0.8010"


@pytest.mark.parametrize("slots", [True, False], ids=["today's files", "files with no slot"])
def test_an_address_waits_for_its_card_also_on_a_host_with_no_record_of_its_ports(slots):
    host = with_files(rail_host(1, (0, None, 2), pkeys=KEYS), on_second_rail(), slots)
    assert outcome(host) == "ipoib-missing"
    assert outcome(host, {**ON_JOBS, "match": {"pci": SLOTS[0]}}) == "ib0.8010"
    by_guid = {"match": {"guid": port_guid(1, 1)}, "state": "unused"}
    assert outcome(host, rdma_ports=[*PORTS, by_guid]) == "ib0.8010"
    if slots:
        assert outcome(host, rdma_ports=[*PORTS, {"match": {"pci": SLOTS[1]}, "state": "unused"}]) == "ib0.8010"
