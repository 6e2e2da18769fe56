"""A new subject plugs in with no edit to the core: tests/toy_subject, added to a copy of the collection."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from support.command import CHECKOUT, linkup
from support.fresh_rack import codes_by_host

NOTE, LEVEL = "/etc/toy-note", "/etc/toy-level"


def add_before(path, anchor, line):
    before, found, after = path.read_text().partition(anchor)
    assert found
    path.write_text(before + line + found + after)


@pytest.fixture(scope="module")
def collections(tmp_path_factory):
    collections = tmp_path_factory.mktemp("collections")
    copy = collections / "ansible_collections/linkup/rdma"
    for name in ("docs", "meta", "playbooks", "plugins", "roles"):
        shutil.copytree(CHECKOUT / name, copy / name)
    shutil.copy(CHECKOUT / "galaxy.yml", copy)
    shutil.copytree(CHECKOUT / "tests/toy_subject", copy, dirs_exist_ok=True)
    add_before(copy / "plugins/plugin_utils/registry.py", '    _subject("retire"),', '    _subject("toy"),\n')
    add_before(copy / "plugins/module_utils/survey.py", "\nREADERS", "from .subjects.toy.facts import TOY_FACTS\n")
    add_before(copy / "plugins/module_utils/survey.py", "    MPI_FACTS,", "    TOY_FACTS,\n")
    subprocess.run([sys.executable, copy / "docs/generate.py"], env={"PYTHONPATH": str(collections)}, check=True)
    return collections


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    rack = make_shared_rack(2)
    rack.start_subnet_manager("node01")
    rack.wait_until_active()
    return rack


@pytest.fixture
def run(rack, collections):
    def run(playbook, *options, **toy):
        report = str(rack.inventory.with_name("report.json"))
        # The rollout would refuse to take down the only SM, which is not Linkup's.
        others = {"rdma_report_json": report, "rdma_probe_level": "quick", "rdma_activation_last_manager": "allow"}
        rack.write_inventory(others | {f"rdma_toy_{name}": value for name, value in toy.items()})
        return rack.playbook(playbook, *options, env={"ANSIBLE_COLLECTIONS_PATH": str(collections)})

    return run


def toy_faults(rack, collections):
    doctor = linkup("doctor", "-i", rack.inventory, "--json", env={"PYTHONPATH": str(collections)})
    hosts = json.loads(doctor.stdout)["hosts"]
    return [name for name, host in hosts.items() for each in host["findings"] if each["code"] == "toy-note-wrong"]


def changed_hosts(run, task):
    return re.findall(r"^changed: \[(\w+)\]", run.stdout.partition(f"TASK [{task}]")[2].partition("TASK [")[0], re.M)


def test_the_reference_and_the_role_are_generated(collections):
    copy = collections / "ansible_collections/linkup/rdma"
    assert "rdma_toy_note: hello" in (copy / "docs/variables.md").read_text()
    assert "## toy-note-wrong" in (copy / "docs/faults.md").read_text()
    assert "rdma_toy_note" in (copy / "roles/toy/meta/argument_specs.yml").read_text()


def test_it_goes_through_check_mode_doctor_provision_and_the_rollout(rack, collections, run):
    check = run("linkup.rdma.provision", "--check", note="hello", level="high")
    assert check.returncode == 0, check.stdout
    plan = check.stdout.partition("The plan (check mode")[2]
    assert (f"write {NOTE}" in plan, f"write {LEVEL}" in plan) == (True, True), plan
    assert not any(host.exists(path) for host in rack for path in (NOTE, LEVEL))
    assert toy_faults(rack, collections) == ["node01", "node02"]

    real = run("linkup.rdma.provision", note="hello", level="high")
    assert real.returncode == 0, real.stdout
    assert [(host.read(NOTE), host.read(LEVEL)) for host in rack] == [("hello\n", "high\n")] * 2
    assert sorted(changed_hosts(real, "Write the toy's note")) == ["node01", "node02"]
    assert toy_faults(rack, collections) == []


def test_a_failed_canary_keeps_the_change_from_the_other_host(rack, run):
    failed = run("linkup.rdma.provision", level="bad")
    changed = [host.name for host in rack if host.exists(LEVEL) and host.read(LEVEL) == "bad\n"]
    assert len(changed) == 1, failed.stdout
    assert [name for name, codes in codes_by_host(rack).items() if "rollout-held" in codes] == sorted(
        rack.hosts.keys() - changed
    )


def test_its_role_runs_under_a_tag_of_the_site(rack, run):
    site = rack.inventory.with_name("site.yml")
    roles = [{"role": "linkup.rdma.toy", "tags": ["mine"]}]
    site.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "roles": roles}]))
    done = run(site, "--tags", "mine", note="by role")
    assert (done.returncode, [host.read(NOTE) for host in rack]) == (0, ["by role\n"] * 2), done.stdout
