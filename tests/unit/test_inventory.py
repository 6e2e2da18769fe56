"""Inventories as files, through Ansible's own parser."""

import json
import os
import subprocess
import sys

import jsonschema
import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.schema import variables_schema
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.settings import AllSettings
from support.command import CHECKOUT, linkup
from support.racks import make_inventory

EXAMPLES = sorted(path for path in (CHECKOUT / "inventories").iterdir() if path.is_dir())


def mistake(**variables):
    with pytest.raises(InventoryError) as raised:
        make_inventory(["node01"], variables)
    return str(raised.value).splitlines()[1].strip()


def test_every_unambiguous_spelling_gives_the_same_settings():
    plain = [{"match": {"model": "ConnectX-6", "port": 1}, "mode": "ib", "min_rate": 200}]
    loose = {"Match": {"MODEL": "connectx6", "port": "1", "pci": None}, "mode": "InfiniBand", "min-rate": "200 Gb/s"}
    first, second = (make_inventory(["a"], {"rdma_ports": value}).hosts["a"] for value in (plain, loose))
    assert first.port_requests == second.port_requests


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"rdma_ports": [{"mode": "fast"}]}, "rdma_ports[0].mode: 'fast' is not a port mode; write ib, eth or auto"),
        ({"rdma_ports": [{}, {"mdoe": "ib"}]}, "rdma_ports[1]: mdoe is not a key; did you mean mode?"),
        (
            {"rdma_ports": {"match": {"pci": 2460.0}}},
            'rdma_ports[0].match.pci: a PCI address was read as 2460.0; put it in quotes, as in "0000:41:00.0"',
        ),
        (
            {"rdma_ports": "ib"},
            "rdma_ports[0]: 'ib' is not a mapping; write one with the keys match, mode, min_rate, "
            "name, count, state, rdma, network, vfs, gpu",
        ),
        ({"rdma_port": []}, "rdma_port: Linkup has no such variable; did you mean rdma_ports?"),
        ({"RDMA_PORTS": []}, "RDMA_PORTS: Linkup has no such variable; did you mean rdma_ports?"),
    ],
)
def test_a_mistake_names_the_host_the_variable_and_the_mend(variables, message):
    assert mistake(**variables) == f"node01: {message}"


def test_other_roles_may_share_the_prefix():
    assert make_inventory(["a"], {"rdma_core_packages": ["x"], "rdma_manage_rdma": True}).hosts["a"].ports == []


def test_a_mistake_in_a_group_is_told_once():
    with pytest.raises(InventoryError) as raised:
        make_inventory([f"node{number}" for number in range(1000)], {"rdma_ports": {"mode": "x"}})
    assert str(raised.value).splitlines()[1:] == [
        "  node0, node1, node2 and 997 more: rdma_ports[0].mode: 'x' is not a port mode; write ib, eth or auto"
    ]


def test_every_variable_is_described_in_the_schema():
    properties = variables_schema()["properties"]
    assert list(properties) == [f"rdma_{name}" for name in AllSettings.model_fields]
    assert [name for name, shape in properties.items() if not shape["description"]] == []


def editor_takes(variables):
    return jsonschema.Draft202012Validator(variables_schema()).is_valid(variables)


@pytest.mark.parametrize(
    "variables",
    [
        {"rdma_activation_batch": 4},
        {"rdma_activation_batch": "10%"},
        {"rdma_firmware_images": ["firmware/", {"url": "https://mirror.example/fw.zip", "sha256": "ab" * 32}]},
        {"rdma_ipoib": "10.10.0.5/16"},
        {"rdma_ipoib": [{"pkey": "0x0010", "address": "10.10.0.5/16"}]},
        {"rdma_partitions": [{"name": "a", "pkey": 0x10, "ipoib": True}, {"name": "b", "pkey": "0x20", "sl": 15}]},
        {"rdma_sm_options": {"lmc": 2, "qos": True, "routing_engine": ["ftree", "updn"], "console": "off"}},
    ],
    ids=str,
)
def test_the_schema_takes_values_as_they_are_written(variables):
    make_inventory(["node01"], variables)
    assert editor_takes(variables)


def test_the_schema_takes_a_template_at_any_depth():
    assert editor_takes({"rdma_ports": ["{{ first }}", {"match": {"port": "{{ number }}"}}]})
    assert editor_takes({"rdma_sm_priority": "{% if first %}15{% else %}5{% endif %}"})


@pytest.mark.parametrize(
    "variables",
    [
        {"rdma_activation": "later"},
        {"rdma_activation_wait": -1},
        {"rdma_partitions": {"name": "a", "pkey": "0x10", "sl": 16}},
        {"rdma_ports": {"mtach": {"port": 1}}},
        {"rdma_sm_options": {"lmc": 1.5}},
        {"rdma_sm_priority": 16},
    ],
    ids=str,
)
def test_the_schema_marks_what_the_check_refuses(variables):
    with pytest.raises(InventoryError):
        make_inventory(["node01"], variables)
    assert not editor_takes(variables)


def test_check_renders_jinja_for_each_host(tmp_path):
    (tmp_path / "hosts").write_bytes(b"[rack]\r\na.example wanted=ib\r\n\r\nb.example wanted=slow\r\nc.example\r\n")
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/rack.yml").write_text(json.dumps({"rdma_ports": {"mode": "{{ wanted }}"}}))
    done = linkup("check", "-i", tmp_path / "hosts")
    assert done.returncode == 2
    assert "a.example" not in done.stderr
    assert "b.example: rdma_ports[0].mode: 'slow' is not a port mode" in done.stderr
    assert "c.example: rdma_ports: cannot be read" in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "no such file"), ("all:\n  hosts: [\n", "Ansible cannot parse it"), ("all: {}\n", "has no host")],
)
def test_check_refuses_what_is_no_inventory(tmp_path, text, message):
    if text:
        (tmp_path / "hosts.yml").write_text(text)
    done = linkup("check", "-i", tmp_path / "hosts.yml")
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("rdma_ports:\n\tmode: ib\n", "group_vars/all.yml:2:1: YAML parsing failed: Tabs"),
        ("$ANSIBLE_VAULT;1.1;AES256\n6162\n", "Name the password's file in ANSIBLE_VAULT_PASSWORD_FILE."),
    ],
)
def test_a_file_of_variables_that_cannot_be_read_has_its_place_or_its_fix(tmp_path, text, said):
    (tmp_path / "hosts").write_text("a.example\n")
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text(text)
    done = linkup("check", "-i", tmp_path / "hosts")
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_a_variable_that_contains_itself_is_named(tmp_path):
    (tmp_path / "hosts").write_text("a.example\n")
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text("rdma_ports: &ports [*ports]\n")
    done = linkup("check", "-i", tmp_path / "hosts")
    assert (done.returncode, "a.example: rdma_ports: contains itself" in done.stderr) == (2, True), done.stderr


def test_a_folder_may_hold_firmware_but_no_source_that_ansible_would_skip(tmp_path):
    (tmp_path / "hosts").write_text("a.example\n")
    (tmp_path / "firmware").mkdir()
    (tmp_path / "firmware/fw.BIN").write_bytes(b"MTFW\xab\xcd\n[\xff")
    (tmp_path / "tenants.yml").write_text("all:\n\tvars: {}\n")
    done = linkup("check", "-i", tmp_path)
    [line] = done.stderr.partition("no host was changed.\n")[2].splitlines()
    assert (done.returncode, line.split(": ")[:2]) == (2, ["  all", str(tmp_path / "tenants.yml")])


@pytest.mark.parametrize("setting", ["ANSIBLE_VAULT_PASSWORD_FILE={}", "ANSIBLE_VAULT_IDENTITY_LIST=site@{}"])
def test_the_path_of_a_vault_password_may_hold_an_at_sign(tmp_path, setting):
    password = tmp_path / "admin@site.example"
    password.write_text("only for this test\n")
    name, _, value = setting.format(password).partition("=")
    done = linkup("check", "-i", "a.example,", env={name: value})
    assert (done.returncode, done.stderr) == (0, "")


def test_the_home_folder_of_no_user_is_a_mistake_like_any_missing_path(tmp_path):
    (tmp_path / "hosts").write_text("a.example rdma_firmware_images=~no-such-user/firmware\n")
    done = linkup("check", "-i", tmp_path / "hosts")
    assert (done.returncode, "rdma_firmware_images" in done.stderr) == (2, True), done.stderr


def test_a_second_copy_of_the_collection_does_not_break_imports_once_ansible_does_them(tmp_path):
    (tmp_path / "ansible_collections/linkup/rdma/plugins/plugin_utils").mkdir(parents=True)
    package = "ansible_collections.linkup.rdma.plugins.plugin_utils"
    script = f"import {package}.runner.inventory_sources as s; s.open_sources(['a.example,']); import {package}.engine"
    environment = {**os.environ, "PYTHONPATH": f"{CHECKOUT / 'collections'}:{tmp_path}"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_valid(example):
    done = linkup("check", "-i", example)
    assert (done.returncode, done.stderr) == (0, "")
