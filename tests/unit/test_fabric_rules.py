"""Each finding about managers and keys, and a near case that is none. The plan's refusals have their own file."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import layouts, proof
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.log import Log
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.faults import FAULTS
from support.fabrics import PORT, guid, member, provision, run_opensm, silence, sminfo
from support.hosts import HostBuilder
from support.racks import rack_findings

OURS = {fault.code for fault in FAULTS}
TENANT = {"rdma_default_partition": "limited", "rdma_partitions": {"name": "red", "pkey": "0x10", "full": "a"}}
PROTECTED = {"rdma_sm_options": {"m_key": 7, "m_key_protection_level": 2}}
RULES = f"Default=0x7fff,ipoib: ALL=full;\nred=0x10: {guid(3)}=full;\n"


def findings(builders, variables=None, managers=()):
    found = rack_findings(builders, variables, groups={"subnet_managers": list(managers)})
    return [(name, finding) for name in found for finding in found[name] if finding.code in OURS]


def said(*arguments, **options):
    return [(name, finding.code, finding.severity) for name, finding in findings(*arguments, **options)]


def stuck(number=3):
    return member(number, None, state="INIT")


def test_a_provisioned_rack_has_no_finding():
    hosts = provision(
        {"sm1": member(1), "sm2": member(2), "a": member(3)}, TENANT, groups={"subnet_managers": ["sm1", "sm2"]}
    )
    assert said(hosts, TENANT, ["sm1", "sm2"]) == []


def test_a_port_in_init_has_no_sm_and_a_port_with_no_link_needs_none():
    assert said({"a": stuck()}) == [("a", "no-subnet-manager", "error")]
    assert said({"a": member(3, None, state="DOWN")}) == []


def test_active_under_a_dead_sm_of_the_inventory():
    [(_, finding)] = findings({"a": member(3, None), "sm": None}, managers=["sm"])
    assert (finding.code, finding.severity, "still ACTIVE" in finding.seen) == ("no-subnet-manager", "error", True)
    assert said({"a": member(3)}) == []


def test_an_unknown_sm_that_is_silent_may_only_be_protected():
    [(_, finding)] = findings({"a": member(3, None)})
    assert (finding.code, finding.severity, "M_Key" in finding.seen) == ("no-subnet-manager", "warning", True)


def test_an_sm_that_is_known_to_be_protected_need_not_answer():
    assert said({"a": member(3, None), "sm": None}, PROTECTED, ["sm"]) == []
    manager = silence(run_opensm(member(1, None), 1), "sminfo-local")
    manager.text("/etc/opensm/opensm.conf", "m_key 7\nm_key_protection_level 2\n")
    assert said({"a": member(3, None), "sm": manager}) == []


@pytest.mark.parametrize(("variables", "managers"), [({}, []), (PROTECTED, ["sm"])])
def test_an_sm_is_dead_for_certain_if_the_host_with_its_lid_runs_no_opensm(variables, managers):
    hosts = {"sm": member(1, None), "a": member(3, None)}
    assert said(hosts, variables, managers) == [(name, "no-subnet-manager", "error") for name in hosts]


def test_a_query_that_could_not_be_sent_says_nothing_of_the_sm():
    denied = member(3).output("sminfo", "", PORT, 255, "sminfo: iberror: failed: Failed to open 'mlx5_0' port '1'")
    assert said({"a": denied}) == []


def test_a_port_left_in_init_among_served_ones():
    assert said({"sm": run_opensm(member(1), 1), "a": stuck()}) == [("a", "port-not-activated", "error")]
    two_cables = {"sm": run_opensm(member(1), 1), "b": member(2), "c": stuck(3), "d": stuck(4)}
    assert said(two_cables) == [(name, "no-subnet-manager", "error") for name in "cd"]


def test_opensm_on_the_other_port():
    assert said({"a": silence(run_opensm(stuck(), 4), "sminfo-local")}) == [("a", "sm-wrong-port", "error")]
    assert said({"a": run_opensm(stuck(), 3)}) == [("a", "port-not-activated", "error")]


def test_opensm_that_does_not_hold_its_port():
    assert said({"a": silence(run_opensm(stuck(), 3), "sminfo-local")}) == [("a", "sm-bind-failed", "error")]


@pytest.mark.parametrize(("bound", "code"), [(9, "sm-bind-failed"), (3, "no-subnet-manager")])
def test_opensm_set_up_for_a_card_that_was_swapped(bound, code):
    host = stuck().text("/etc/default/opensm", f'PORTS="{guid(bound)}"\n')
    host.entry("/etc/systemd/system/multi-user.target.wants/opensm.service")
    assert said({"a": host}) == [("a", code, "error")]


def test_umad_matters_most_on_an_sm_and_not_on_ethernet():
    assert said({"a": stuck().without("*_mad/*")}, managers=["a"]) == [("a", "umad-missing", "error")]
    assert said({"a": member(3).without("*_mad/*")}) == [("a", "umad-missing", "warning")]
    assert said({"a": member(3, link_layer="Ethernet").without("*_mad/*")}) == []


@pytest.mark.parametrize("managers", [(), ["a"]])
def test_an_ethernet_only_card_never_blames_another_opensm(managers):
    """A ConnectX-3 EN, on which opensm was started by hand and has printed that another instance may be running."""
    host = HostBuilder("centos7").card(pci_id="15b3:1003", driver="mlx4_core")
    host.port("mlx4_0", link_layer="Ethernet", psid="MT_1080120023", firmware="2.42.5000").stack()
    host.output("opensm-processes", "70 opensm\n").output("opensm-units", "")
    host.text("/var/log/opensm.log", "osm_vendor_bind: ERR 5426: Unable to register class 129 version 1\n")
    found = rack_findings({"a": host}, groups={"subnet_managers": list(managers)})["a"]
    assert not {"sm-already-running", "sm-bind-failed", "no-subnet-manager"} & {finding.code for finding in found}
    assert not any(words in str(found).lower() for words in ("another", "already"))
    assert found or not managers


def test_an_sm_with_no_infiniband_port():
    assert said({"a": member(3, link_layer="Ethernet")}, managers=["a"]) == [("a", "sm-no-port", "warning")]
    assert said({"a": member(3, link_layer="Ethernet")}, {"rdma_ports": {"mode": "ib"}}, ["a"]) == []


def test_an_opensm_outside_its_unit():
    host = run_opensm(member(1), 1)
    assert said({"sm": host}, managers=["sm"]) == []
    assert said({"sm": host.output("opensm-units", "")}, managers=["sm"]) == [("sm", "sm-already-running", "warning")]


def test_a_standby_that_does_not_run():
    hosts = {"sm1": run_opensm(member(1), 1), "sm2": member(2)}
    assert said(hosts, managers=hosts) == [("sm2", "sm-not-running", "warning")]
    assert said(hosts, managers=["sm1"]) == []


@pytest.mark.parametrize(("state", "expected"), [("MASTER", [("sm2", "sm-two-masters", "error")]), ("STANDBY", [])])
def test_two_masters(state, expected):
    assert said({"sm1": run_opensm(member(1), 1), "sm2": run_opensm(member(2), 2, state)}) == expected


def test_a_foreign_master():
    hosts = {"a": member(3, 99, pkeys=(0x7FFF, 0x8010)), "sm": member(1, 99, pkeys=(0x7FFF,))}
    assert said(hosts, TENANT, ["sm"]) == [("sm", "foreign-sm", "error")]
    assert said(hosts, {}, ["sm"]) == [("sm", "foreign-sm", "warning")]
    assert said(hosts, TENANT) == [("a", "foreign-sm", "info")]
    assert said({"a": member(3), "sm": None}, {}, ["sm"]) == []


def test_a_rack_without_sms_is_proven_against_the_foreign_one():
    assert said({"a": member(3, 99, pkeys=(0x7FFF,))}, TENANT) == [("a", "pkey-missing", "error")]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ((0x7FFF, 0x8010), []),
        ((0x8010, 0x7FFF), []),
        ((0x7FFF, 0x0010), ["pkey-missing"]),
        ((0x7FFF, 0x8010, 0x0020), ["pkey-unexpected"]),
        ((0xFFFF, 0x8010), ["pkey-unexpected"]),
        ((0xFFFF,), ["pkey-missing", "pkey-unexpected"]),
    ],
)
def test_keys_are_held_against_the_inventory(keys, expected):
    hosts = {"sm": run_opensm(member(1), 1), "a": member(3, pkeys=keys)}
    assert said(hosts, TENANT, ["sm"]) == [("a", code, "error") for code in expected]
    assert said(hosts, {}, ["sm"]) == []


@pytest.mark.parametrize(("keys", "expected"), [((0x8010, 0x7FFF), []), ((0x7FFF, 0x8010), ["pkey-missing"])])
def test_a_key_that_must_come_first(keys, expected):
    variables = {**TENANT, "rdma_partitions": {**TENANT["rdma_partitions"], "index0": True}}
    assert [code for _, code, _ in said({"a": member(3, pkeys=keys)}, variables)] == expected


@pytest.mark.parametrize(
    ("master", "standby", "differ"),
    [
        (RULES, None, True),
        (RULES, RULES.replace("0x10", "0x11"), True),
        (RULES, f"# the same\nother=0x8010, defmember=full: {guid(3)};\nDefault=0x7fff: ALL=full, SELF=full;", False),
        ("Default=0x7fff, ipoib, defmember=full: ALL;\n", None, False),
    ],
)
def test_a_standby_with_other_partitions(master, standby, differ):
    hosts = {"sm1": run_opensm(member(1), 1, partitions=master), "sm2": run_opensm(member(2), 2, "STANDBY", standby)}
    assert said(hosts) == [("sm2", "sm-partitions-differ", "error")] * differ


def test_a_file_that_could_not_be_read_differs_from_none():
    standby = run_opensm(member(2), 2, "STANDBY").entry("/etc/opensm/partitions.conf", 0o600)
    assert said({"sm1": run_opensm(member(1), 1, partitions=RULES), "sm2": standby}) == []


def test_a_file_that_opensm_drops():
    crlf = RULES.replace("\n", "\r\n")
    [(_, finding)] = findings({"sm": run_opensm(member(1), 1, partitions=crlf)})
    assert (finding.code, "line 1: the lines end in CRLF" in finding.seen) == ("partitions-rejected", True)
    assert said({"sm": member(1).text("/etc/opensm/partitions.conf", crlf)}) == []
    lucky = run_opensm(member(1, pkeys=(0xFFFF, 0x8010)), 1, partitions="red=0x10: ALL=full,\n;\n")
    assert said({"sm": lucky}) == []


def test_an_sm_on_a_system_too_old_to_provision_is_diagnosed_all_the_same():
    host = run_opensm(member(1), 1).text("/etc/os-release", 'ID="centos"\nVERSION_ID="6"\n')
    host.text("/etc/rdma/partitions.conf", RULES.replace("\n", "\r\n"))
    assert said({"sm": host}, managers=["sm"]) == [("sm", "partitions-rejected", "error")]


def test_duplicate_guids():
    assert said({"a": member(3, 3), "b": member(3, 3)}) == [(name, "duplicate-guid", "error") for name in "ab"]
    assert said({name: member(3, link_layer="Ethernet") for name in "ab"}) == []


def test_a_guid_of_zero():
    host = stuck().text("/sys/class/infiniband/mlx5_0/node_guid", "0000:0000:0000:0000\n")
    assert said({"a": host}) == [("a", "guid-unset", "error")]
    roce = member(3, link_layer="Ethernet").text("/sys/class/infiniband/mlx5_0/node_guid", "0000:0000:0000:0000\n")
    assert said({"a": roce}) == []


@pytest.mark.parametrize(("parent", "code"), [("ACTIVE", "vf-sm-no-virtualization"), ("INIT", "no-subnet-manager")])
def test_a_virtual_function_that_no_sm_serves(parent, code):
    host = member(3, None, state=parent).output("sminfo", sminfo(1) * (parent == "ACTIVE"), PORT)
    host.card("0000:41:00.2", "15b3:101c", "mlx5_core")
    host.links["/sys/bus/pci/devices/0000:41:00.2/physfn"] = "0000:41:00.0"
    host.port("mlx5_2", guid=int(guid(7), 16), state="DOWN", physical_state="LinkUp")
    found = findings({"a": host}, {"rdma_ports": {"match": {"device": "mlx5_2"}}})
    assert [finding.code for _, finding in found] == [code]


def test_a_switch_that_stops_filtering_is_told_only_if_it_did_so_in_this_change(tmp_path):
    path, port = tmp_path / "opensm.log", member(1).survey().ports[0]
    line = (
        "Jan 01 00:00:00 000001 [7F00] 0x01 -> pkey_mgr_update_peer_port: ERR 0507: Not enough pkey entries (32 <= 33) "
        "on switch 0x0002c90200000101 port 7 (leaf0). Clearing Enforcement bit\n"
    )
    path.write_text(line)
    log = Log(layouts.VENDOR, {"log_file": str(path)}, guid(1))
    assert proof.unenforced(port, log) == []
    path.write_text(line * 3)
    [finding] = proof.unenforced(port, log)
    assert (finding.code, "port 7 (leaf0)" in finding.seen) == ("partition-not-enforced", True)
