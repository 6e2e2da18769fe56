"""What linkup init makes of a rack."""

import dataclasses

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.starter import (
    describe,
    described_cluster,
    is_faulty,
    provision_plan,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.starter_files import starter_files
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.settings import AllSettings
from support.command import linkup
from support.fabrics import member, provision, run_opensm
from support.hosts import HostBuilder, healthy
from support.ipoib import configured
from support.rails import PORTS, SLOTS, rail_host
from support.recorded import since
from support.trees import built_rack

GUID = 0x0002C90300000011


def rack_in_groups(builders, **groups):
    rack = built_rack(builders)
    return dataclasses.replace(rack, inventory=dataclasses.replace(rack.inventory, groups=groups))


def errors(rack):
    """What doctor finds under the inventory that init writes."""
    hosts = examine(described_cluster(rack, describe(rack))).hosts
    found = {name: [each.code for each in host.findings if each.severity == "error"] for name, host in hosts.items()}
    return {name: codes for name, codes in found.items() if codes}


DOWN = {1: {"state": "DOWN"}}


def test_similar_hosts_share_a_group_with_one_entry_for_all_rails():
    starter = describe(built_rack({f"gpu{number}": rail_host(number) for number in (1, 2)}))
    files = starter_files(starter, {name: {} for name in starter.ports}, {})
    assert files["group_vars/connectx_7_ib_connectx_6.yml"].count('pci: ["0000:1a:00.0", "0000:3a:00.0"]') == 1
    assert [entry["match"]["model"] for entry in starter.ports["gpu1"]] == ["ConnectX-7", "ConnectX-6"]


@pytest.mark.parametrize(
    ("odd", "code"),
    [
        ({"ports": DOWN}, "link-polling"),
        ({"ports": {1: {"rate": "100 Gb/sec (4X EDR)"}}}, "link-degraded"),
        ({"cards": (0, None, 2)}, "port-not-found"),
    ],
)
def test_a_port_that_similar_hosts_use_is_wanted(odd, code):
    rack = built_rack({"gpu1": rail_host(1, **odd), "gpu2": rail_host(2), "gpu3": rail_host(3)})
    assert list(describe(rack).similar_hosts().values()) == [["gpu1", "gpu2", "gpu3"]]
    assert errors(rack) == {"gpu1": [code]}


def test_of_two_hosts_the_one_with_the_link_is_right():
    rack = built_rack({"gpu1": rail_host(1, ports=DOWN), "gpu2": rail_host(2)})
    assert errors(rack) == {"gpu1": ["link-polling"]}
    assert "gpu1 mlx5_1/1" in describe(rack).notes[0]


def test_a_port_that_most_hosts_or_the_hosts_own_group_leave_dark_is_a_spare():
    assert errors(built_rack({"a": rail_host(1, ports=DOWN), "b": rail_host(2, ports=DOWN), "c": rail_host(3)})) == {}
    hosts = {"gpu1": rail_host(1), "gpu2": rail_host(2), "nfs": rail_host(3, ports=DOWN), "oss": rail_host(4, (0, 1))}
    assert errors(rack_in_groups(hosts, gpu=["gpu1", "gpu2"], storage=["nfs"], lustre=["oss"])) == {}
    racked = rack_in_groups(hosts, gpu=["gpu1", "gpu2", "nfs"], rack2=["nfs"], lustre=["oss"])
    assert errors(racked) == {"nfs": ["link-polling"]}


def test_a_port_that_provision_has_proven_stays_wanted_with_its_name():
    rack = built_rack({"a": since(rail_host(1), rail_host(1, (0, None, 2)), rdma_ports=PORTS)})
    rails, _ = describe(rack).ports["a"]
    assert (rails["name"], rails["match"]["pci"]) == ("rails", list(SLOTS[:2]))
    assert list(errors(rack)) == ["a"]


def test_the_users_groups_are_kept_and_hold_the_ports():
    hosts = {"gpu1": rail_host(1), "gpu2": rail_host(2), "head": healthy()}
    groups = {"gpu": ["gpu1", "gpu2"], "site": list(hosts), "spare": [], "subnet_managers": ["head"]}
    files = starter_files(describe(rack_in_groups(hosts, **groups)), {name: {} for name in hosts}, {"site": ["gpu"]})
    assert yaml.safe_load(files["hosts.yml"])["all"]["children"] == {
        "gpu": {"hosts": {"gpu1": None, "gpu2": None}},
        "site": {"hosts": {"head": None}, "children": {"gpu": None}},
        "spare": None,
        "subnet_managers": {"hosts": {"head": None}},
        "connectx_6_ib": {"hosts": {"head": None}},
    }
    assert sorted(files) == ["group_vars/connectx_6_ib.yml", "group_vars/gpu.yml", "hosts.yml"]


def test_an_address_is_matched_by_its_slot():
    host = configured(rail_host(1), {"address": "10.10.0.1/24", "match": {"pci": SLOTS[1]}})
    [entry] = describe(built_rack({"a": host})).networks["a"]["rdma_ipoib"]
    assert entry["match"] == {"pci": SLOTS[1]}


def test_tenants_are_written_by_host_and_port_name(tmp_path):
    partitions = [
        {"name": "jobs", "pkey": "0x0010", "full": ["gpu1"], "ports": "rails"},
        {"name": "admin", "pkey": "0x0020", "full": ["sm", "gpu1"], "trusted": True},
    ]
    hosts = provision(
        {"sm": member(1), "gpu1": since(rail_host(1), rail_host(1), rdma_ports=PORTS)},
        {"rdma_default_partition": "limited", "rdma_partitions": partitions},
        host_variables={"gpu1": {"rdma_ports": PORTS}},
        groups={"subnet_managers": ["sm"]},
        folder=tmp_path,
    )
    for host in hosts.values():
        host.without("/sys/class/infiniband/*/pkeys/*")
    starter = describe(built_rack(hosts))
    assert (starter.groups, starter.shared["rdma_partitions"]) == ({"subnet_managers": ["sm"]}, partitions)


def test_of_two_like_cards_only_the_cabled_one_is_named():
    host = healthy().card("0000:81:00.0").port("mlx5_1", guid=GUID + 16, state="DOWN")
    assert [entry["match"]["pci"] for entry in describe(built_rack({"a": host})).ports["a"]] == ["0000:41:00.0"]


def test_an_opensm_that_linkup_did_not_set_up_is_left_alone():
    starter = describe(built_rack({"a": healthy().output("opensm-processes", "77 /usr/sbin/opensm\n")}))
    assert starter.groups == {}
    assert "opensm runs on a," in starter.notes[-1]


def test_the_address_of_the_only_host_stays_its_own():
    access = {"a": {"ansible_host": "a.example", "ansible_user": "admin"}}
    written = yaml.safe_load(starter_files(describe(built_rack({"a": healthy()})), access, {})["hosts.yml"])["all"]
    assert (written["hosts"], written["vars"]) == ({"a": {"ansible_host": "a.example"}}, {"ansible_user": "admin"})


def test_text_from_a_host_is_never_a_template(tmp_path):
    host = healthy(device="{{nowhere}}").without("/sys/bus/*", "*/device")
    files = starter_files(describe(built_rack({"a.example": host})), {"a.example": {}}, {})
    (tmp_path / "group_vars").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "device: !unsafe '{{nowhere}}'" in files["group_vars/rdma.yml"]
    assert yaml.safe_load(files["hosts.yml"])["all"]["children"] == {"rdma": {"hosts": {"a.example": None}}}
    assert linkup("check", "-i", tmp_path).stdout == "The inventory is valid: 1 host.\n"


CONF = "/etc/opensm/opensm.conf"
OPTIONS = "routing_engine ftree\nsm_priority 9\nm_key 0x5ec4e7\n"


def manager_with(text, host=None):
    host = (host or run_opensm(member(1), 1)).text(CONF, text)
    return host.output("opensm-keys-set", f"{CONF}:m_key\n")


def written_for(host, **groups):
    starter = describe(rack_in_groups({"sm": host}, **groups))
    text = starter_files(starter, {"sm": {}}, {})["hosts.yml"]
    assert "5ec4e7" not in text + "".join(starter.notes)
    assert "vault_m_key" in starter.notes[0]
    return starter.groups, yaml.safe_load(text)["all"]["hosts"]["sm"]


def test_the_options_of_someone_elses_opensm_are_carried_over_without_its_keys():
    host = manager_with(OPTIONS)
    plain = {"rdma_sm_priority": 9, "rdma_sm_options": {"routing_engine": "ftree"}}
    assert written_for(host) == ({}, plain)
    _, variables = written_for(host, subnet_managers=["sm"])
    assert variables["rdma_sm_options"] == {"routing_engine": "ftree", "m_key": "{{ vault_m_key }}"}


def test_linkups_own_manager_with_a_key_stays_in_the_group_and_asks_for_the_key(tmp_path):
    variables = {"rdma_sm_options": {"m_key": "0x5ec4e7", "sweep_interval": 5}}
    host = provision({"sm": member(1)}, variables, groups={"subnet_managers": ["sm"]}, folder=tmp_path)["sm"]
    groups, variables = written_for(manager_with(host.texts[CONF], host))
    assert groups == {"subnet_managers": ["sm"]}
    assert variables["rdma_sm_options"] == {"sweep_interval": "5", "m_key": "{{ vault_m_key }}"}


def test_import_carries_the_options_beside_the_partitions_or_alone(tmp_path):
    (tmp_path / "opensm.conf").write_text(OPTIONS)
    (tmp_path / "partitions.conf").write_text("Default=0x7fff,ipoib: ALL=full;\n")
    for name, has_partitions in (("opensm.conf", False), ("partitions.conf", True)):
        run = linkup("partitions", "--import", tmp_path / name)
        variables = yaml.safe_load(run.stdout)
        assert variables["rdma_sm_options"] == {"routing_engine": "ftree", "m_key": "{{ vault_m_key }}"}
        assert (run.returncode, "rdma_partitions" in variables) == (0, has_partitions)
        assert ("vault_m_key" in run.stderr, "5ec4e7" in run.stdout + run.stderr) == (True, False)


@pytest.mark.parametrize(
    ("build", "faulty"),
    [
        (lambda number: HostBuilder().card("0000:41:00.0"), False),
        (lambda number: member(number, master=None, state="INIT"), False),
        (lambda number: rail_host(number, ports=DOWN if number == 1 else None), True),
        (lambda number: rail_host(number, state="INIT", ports=DOWN if number == 1 else None), True),
        (lambda number: member(number, state="INIT" if number == 1 else "ACTIVE"), True),
    ],
    ids=["no driver", "no manager yet", "a dead rail", "a dead rail on a new fabric", "one port is not served"],
)
def test_only_what_provision_cannot_set_up_is_a_fault(build, faulty):
    rack = built_rack({f"gpu{number}": build(number) for number in (1, 2, 3)})
    described = described_cluster(rack, describe(rack))
    assert errors(rack)
    assert is_faulty(described, provision_plan(described)) == faulty


def test_a_disabled_host_stays_disabled_and_in_its_group():
    rack = rack_in_groups({"gpu1": rail_host(1), "gpu2": rail_host(2)}, front=["login"])
    rack.inventory.hosts["login"] = AllSettings.model_construct(enabled=False)
    starter = describe(rack)
    written = yaml.safe_load(starter_files(starter, {name: {} for name in rack.inventory.hosts}, {})["hosts.yml"])[
        "all"
    ]
    assert written["hosts"] == {"gpu1": None, "gpu2": None, "login": {"rdma_enabled": False}}
    assert written["children"]["front"] == {"hosts": {"login": None}}
    described = described_cluster(rack, starter)
    assert not is_faulty(described, provision_plan(described))
    assert list(examine(described).hosts) == ["gpu1", "gpu2"]
