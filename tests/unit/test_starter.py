"""What linkup init makes of a rack."""

import yaml

from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.starter import describe
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.starter_files import starter_files
from support.command import linkup
from support.hosts import healthy
from support.trees import built_rack

GUID = 0x0002C90300000011


def test_like_hosts_share_a_group_and_a_spare_port_is_left_out():
    builders = {
        "slow": healthy(guid=GUID, rate="100 Gb/sec (4X EDR)"),
        "a": healthy(guid=GUID + 16).card("0000:41:00.1").port("mlx5_1", guid=GUID + 17, state="DOWN"),
        "b": healthy(guid=GUID + 32),
        "dark": healthy(guid=GUID + 48, state="DOWN"),
    }
    starter = describe(built_rack(builders))
    assert list(starter.like_hosts().values()) == [["a", "b"], ["slow"], ["dark"]]
    assert [(entry["match"], entry["min_rate"]) for entry in starter.ports["a"]] == [
        ({"model": "ConnectX-6", "port": 1}, 200)
    ]


def test_of_two_like_cards_only_the_cabled_one_is_named():
    host = healthy().card("0000:81:00.0").port("mlx5_1", guid=GUID + 16, state="DOWN")
    assert [entry["match"]["pci"] for entry in describe(built_rack({"a": host})).ports["a"]] == ["0000:41:00.0"]


def test_an_opensm_that_linkup_did_not_set_up_is_left_alone():
    starter = describe(built_rack({"a": healthy().output("opensm-processes", "77 /usr/sbin/opensm\n")}))
    assert starter.managers == {}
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
