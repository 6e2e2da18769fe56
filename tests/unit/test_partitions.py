"""The variables of partitions and managers, the check of a rendered file, and `linkup partitions`."""

import json

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import layouts, options, previous, rules_file
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.opensm_module import render_options
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm import render
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.subject import SUBJECT
from support.command import linkup
from support.fabrics import guid
from support.racks import make_inventory

RED = {"name": "red", "pkey": "0x0010", "full": "a"}
BLUE = {"name": "blue", "pkey": "0x0020", "full": "compute"}
CLEAN = f"# tenants\nDefault=0x7fff,ipoib: ALL, SELF=full;\nred=0x10,ipoib,mtu=5:\n  {guid(1)}=full,\n  {guid(2)};\n"
IMPORTED = {
    "rdma_default_partition": "limited",
    "rdma_partitions": [
        {"name": "red", "pkey": "0x0010", "full": [guid(1)], "limited": [guid(2)], "ipoib": {"mtu": 4096}}
    ],
}


def mistakes(*partitions, host_variables=None, folder, **variables):
    variables = {"rdma_default_partition": "limited", "rdma_partitions": list(partitions), **variables}
    groups = {"subnet_managers": ["sm1", "sm2"], "compute": ["b"]}
    try:
        inventory = make_inventory(["sm1", "sm2", "a", "b"], variables, host_variables, groups, folder)
    except InventoryError as error:
        return str(error)
    found = [mistake for check in SUBJECT.checks for mistake in check(inventory)]
    return str(InventoryError(found)) if found else ""


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({}, ""),
        ({"pkey": 0x8020, "ipoib": {"MTU": "4K", "rate": "100 Gb/s"}, "full": guid(9).upper()[2:]}, ""),
        ({"pkey": "0x8010"}, "'red' and 'blue' both have the key 0x0010"),
        ({"pkey": 0}, "0x0000 is not a partition key"),
        ({"pkey": "0x8000"}, "0x8000 is not a partition key"),
        ({"pkey": "0x10020"}, "choose one from 0x0001 to 0x7ffe"),
        ({"pkey": "8001"}, "could be decimal or hex"),
        ({"name": "RED"}, "two partitions are named"),
        (
            {"full": "computer"},
            "rdma_partitions[1].full: 'computer' is no group, host or port GUID; did you mean compute?",
        ),
        ({"full": "0x12"}, "is not a GUID"),
        ({"full": 2460}, "put it in quotes"),
        ({"ful": "b"}, "did you mean full?"),
        ({"ipoib": {"mtu": 5}}, "write it in bytes"),
        ({"ipoib": {"rate": 7}}, "write it in Gb/s"),
        ({"index0": True}, ""),
        ({"index0": True, "limited": "a"}, "both want index 0 on a"),
        ({"index0": True, "limited": "ALL"}, "both want index 0 on a"),
    ],
)
def test_errors_in_partitions(tmp_path, second, message):
    found = mistakes({**RED, "index0": True}, {**BLUE, **second}, folder=tmp_path)
    assert message in found if message else not found


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"rdma_default_partition": None}, "is required with rdma_partitions"),
        ({"host_variables": {"sm2": {"rdma_partitions": [BLUE]}}}, "differs from that of sm1"),
        ({"host_variables": {"sm2": {"rdma_partitions": []}}}, "is not set, but is on sm1"),
        ({"rdma_port_guids": guid(1)}, "set this for each host"),
        ({"host_variables": {"sm2": {"rdma_sm_options": {"sm_key": 2}}}}, "each would be master"),
        ({"rdma_sm_options": {"ignore_other_sm": True}}, "each SM a master"),
        ({"rdma_sm_options": {"partition_config_file": "/etc/other"}}, "would hide the file"),
        ({"rdma_sm_options": {"log_prefix": "x\npartition_config_file /none"}}, "must be one line"),
        ({"rdma_sm_options": {"qos\npartition_config_file": "/none"}}, "not the name of an opensm option"),
        ({"rdma_sm_options": {"qos_vlarb_high": 70}}, "put its value in quotes"),
        ({"rdma_sm_options": {"guid": guid(1)}}, "rdma_sm_ports"),
        ({"rdma_sm_priority": 16}, "less than or equal to 15"),
    ],
)
def test_errors_of_sms(tmp_path, variables, message):
    assert message in mistakes(RED, folder=tmp_path, **variables)


def test_options_are_spelt_for_opensm_and_the_log_is_capped():
    given = {"QoS": "true", "sweep-on-trap": False, "console": False, "routing_engine": ["ftree", "updn"], "sm_key": 7}
    plain, secret = render.opensm_conf(make_inventory(["sm"], {"rdma_sm_options": given}).hosts["sm"], position=1)
    assert options.parse(plain) == {
        "qos": "TRUE",
        "sweep_on_trap": "FALSE",
        "console": "off",
        "routing_engine": "ftree,updn",
        "force_log_flush": "TRUE",
        "sm_priority": "14",
        "log_max_size": "100",
        "sminfo_polling_timeout": "1000",
        "polling_retry_number": "4",
    }
    assert (secret.reveal(), options.without_secrets(plain + secret.reveal())) == ("sm_key 7\n", plain)


def test_the_module_alone_takes_only_guids():
    with pytest.raises(InvalidValue, match=r"^partitions\[0\].full: 'a' is no port GUID"):
        render_options({"partitions": [RED], "default_partition": "full"})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("=full;", "=full,\n;"),
        ("=full;", "=full;;"),
        ("=full;", "=full,"),
        ("=full;", "=;"),
        ("ALL=limited,\n  SELF=full", "SELF=full,\n  ALL=limited"),
        ("ALL=limited", "ALL_CAS=limited"),
        ("0x0010", "0x7fff"),
        ("0x0010", "0x0000"),
        ("mtu=4", "mtu=2048"),
        (guid(1), "node01"),
        ("# red", "# " + "x" * 5000),
        ("# Written", "\ufeff# Written"),
    ],
)
def test_a_file_with_any_syntax_error_fails_the_check(old, new):
    rendered, _ = render_options({"partitions": [{**RED, "full": guid(1)}], "default_partition": "limited"})
    text = rendered["rendered"]["partitions"]
    assert [rule.key for rule in rules_file.parse(text)] == [0x7FFF, 0x0010]
    with pytest.raises(InvalidValue):
        rules_file.parse(text.replace(old, new))


@pytest.mark.parametrize(("old", "removed"), [("lmc 1\n", True), ("partition_config_file /etc/site.conf\n", False)])
def test_a_restore_takes_the_new_file_from_under_opensm_only_if_the_fabric_was_open(tmp_path, old, removed):
    layout = layouts.VENDOR._replace(directory=str(tmp_path))
    state = previous.State({layout.partitions: None, layout.options: old}, [guid(1)], reloads=False)
    back = {change.path: change.after for change in previous.changes_back(state, layout)}
    assert back == (state.files if removed else {layout.options: old})


def imported(tmp_path, content):
    path = tmp_path / "partitions.conf"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return linkup("partitions", "--import", path)


@pytest.mark.parametrize(
    ("content", "status", "remark"),
    [
        (CLEAN.replace("tenants", "caf\xe9").replace(" ", "\t").rstrip(";\n").encode("latin-1"), 0, ""),
        (CLEAN.replace("\n", "\r\n"), 1, ":1: error: the lines end in CRLF"),
        ("\ufeff" + CLEAN, 1, ":1: error: the file starts with a byte order mark"),
    ],
)
def test_import_gives_what_was_meant_however_the_file_was_saved(tmp_path, content, status, remark):
    run = imported(tmp_path, content)
    assert (run.returncode, yaml.safe_load(run.stdout)) == (status, IMPORTED)
    assert remark in run.stderr if remark else not run.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not a text file"),
        ("sm_priority 15\nqos TRUE\n", "line 1: 'sm_priority 15' is not a rule"),
        (b"#" * (2**24 + 1), "larger than 16 MiB"),
    ],
    ids=["utf-16", "opensm.conf", "huge"],
)
def test_import_refuses_what_is_no_partitions_file(tmp_path, content, message):
    run = imported(tmp_path, content)
    assert (run.returncode, run.stdout, message in run.stderr) == (2, "", True)


def test_import_names_what_it_cannot_carry_and_keeps_names_as_text(tmp_path):
    run = imported(tmp_path, f"{{{{ x }}}}\x1b[2J=0x8010,Q_Key=5: ALL=full, {guid(1)}=limited;\n")
    assert (run.returncode, "{" in run.stdout, "\x1b" in run.stdout + run.stderr) == (1, False, False)
    assert run.stderr.count("not carried over") == 2


def test_the_file_is_printed_only_when_every_member_is_known(tmp_path):
    hosts = {"a": {"rdma_port_guids": guid(1)}, "b": {}}
    variables = {"rdma_default_partition": "limited", "rdma_partitions": [{**RED, "limited": "b"}]}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": variables}}))
    run = linkup("partitions", "-i", tmp_path / "hosts.json")
    assert (run.returncode, run.stdout, "rdma_port_guids" in run.stderr) == (1, "", True)

    (tmp_path / ".linkup").mkdir()
    (tmp_path / ".linkup/port-guids.json").write_text(json.dumps({"format": 1, "hosts": {"b": [guid(2)]}}))
    run = linkup("partitions", "-i", tmp_path / "hosts.json")
    assert run.stdout.endswith(f"red=0x0010:\n  {guid(2)}=limited, # b\n  {guid(1)}=full; # a\n")
