"""doctor, capture and init, as a user runs them on a rack that Linkup has provisioned."""

import json
import tarfile

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.saving import save_captures
from lab.rack import CardSpec, HostSpec
from support.command import LINKUP_IN_SANDBOX, linkup
from support.hosts import healthy
from support.trees import capture_of, report_on

PARTITIONS = {
    "rdma_default_partition": "limited",
    "rdma_partitions": {"name": "puffins", "pkey": "0x0010", "full": "kestrel", "limited": "heron", "ipoib": True},
    "rdma_sm_options": {"sweep_interval": 5},
}
OWN_VARIABLES = {
    "osprey": {"ansible_user": "tester", "ansible_become": True},
    "kestrel": {"rdma_ipoib": ["192.0.2.7/24", {"partition": "puffins", "address": "198.51.100.7/24"}]},
}


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    rack = make_shared_rack([HostSpec("heron"), HostSpec("kestrel"), HostSpec("osprey", [CardSpec("ConnectX-3")])])
    rack.write_inventory(PARTITIONS, OWN_VARIABLES, {"subnet_managers": ["heron"]})
    run = rack.playbook("linkup.rdma.provision")
    assert run.returncode == 0, run.stdout
    return rack


def on_rack(rack, command, *arguments):
    return linkup(command, "-i", rack.inventory, *arguments, env=rack.environment)


def on_host(host, *arguments, user="root"):
    return host.run([*LINKUP_IN_SANDBOX, *map(str, arguments)], user=user, check=False)


def codes(run):
    return {name: [each["code"] for each in host["findings"]] for name, host in json.loads(run.stdout)["hosts"].items()}


def test_a_baseline_shows_what_changed(rack, tmp_path):
    assert on_rack(rack, "capture", "-o", tmp_path).returncode == 0
    assert {name: host.findings for name, host in report_on(tmp_path).items()} == {host.name: [] for host in rack}
    rack.pull_cable("kestrel")
    try:
        run = on_rack(rack, "doctor", "--baseline", tmp_path, "--json")
    finally:
        rack.restore_cable("kestrel")
        rack.wait_until_active()
    assert run.returncode == 1
    assert codes(run) == {"heron": [], "kestrel": ["link-polling", "changed-since-baseline"], "osprey": []}


def test_a_dead_host_keeps_its_earlier_capture(rack, tmp_path):
    save_captures([capture_of(healthy(), "kestrel")], tmp_path)
    run = on_rack(rack, "capture", "-o", tmp_path, "--limit", "kestrel,osprey", "--timeout", "0.1")
    assert (run.returncode, run.stdout) == (1, f"Captured 0 of 2 hosts in {tmp_path}.\n")
    assert {name: host.verdict for name, host in report_on(tmp_path).items()} == {"kestrel": "ok", "osprey": "unknown"}


def test_a_redacted_rack_is_as_healthy_and_names_nobody(rack, tmp_path):
    assert on_rack(rack, "capture", "--redact", "-o", tmp_path).returncode == 0
    text = "".join(path.name + path.read_text() for path in tmp_path.iterdir()).lower().replace(":", "")
    guids = [f"{port.guid:x}" for host in rack for port in host.cards[0].ports]
    assert [word for word in (*rack.hosts, "puffins", "192.0.2.", "198.51.", *guids) if word in text] == []
    assert [(host.verdict, host.findings) for host in report_on(tmp_path).values()] == [("ok", [])] * 3


@pytest.mark.parametrize("user", ["root", "tester"])
def test_this_host_is_healthy_with_or_without_root(rack, user):
    run = on_host(rack["heron"], "doctor", "--json", user=user)
    assert (run.returncode, codes(run)) == (0, {"heron": []}), run.stderr
    assert ("Not root" in run.stderr) == (user != "root")


def test_one_command_gives_a_redacted_capture_with_the_probe(rack, tmp_path):
    run = on_host(rack["kestrel"], "capture", "--redact", "--probe", "-o", tmp_path / "site.tar.gz")
    assert run.returncode == 0, run.stderr
    assert [port.proven for port in report_on(tmp_path / "site.tar.gz")["host-001"].ports] == [True]
    with tarfile.open(tmp_path / "site.tar.gz") as archive:
        assert b"kestrel" not in archive.extractfile("host-001.linkup.json").read()


def test_init_writes_an_inventory_on_which_nothing_changes(rack, tmp_path):
    run = on_rack(rack, "init", "-o", tmp_path / "site")
    assert run.returncode == 0, run.stderr
    # A ConnectX-3 senses its mode, and to state one would change that.
    assert run.stdout.splitlines()[1:] == ["No port mode is stated for osprey: Linkup would have to store it."]
    groups = yaml.safe_load((tmp_path / "site/hosts.yml").read_text())["all"]["children"]
    assert {name: list(group["hosts"]) for name, group in groups.items()} == {
        "connectx_6_ib": ["heron", "kestrel"],
        "connectx_3": ["osprey"],
        "subnet_managers": ["heron"],
    }
    shared = yaml.safe_load((tmp_path / "site/group_vars/all.yml").read_text())
    assert shared["rdma_partitions"] == [
        {"name": "puffins", "pkey": "0x0010", "full": ["kestrel"], "limited": ["heron"], "ipoib": True}
    ]

    original, rack.inventory = rack.inventory, tmp_path / "site"
    rehearsal = rack.playbook("linkup.rdma.provision", "--check")
    rack.inventory = original
    assert (rehearsal.returncode, "Nothing to change." in rehearsal.stdout) == (0, True), rehearsal.stdout
    again = on_rack(rack, "init", "-o", tmp_path / "site")
    assert (again.returncode, "nothing is overwritten" in again.stderr) == (2, True)
