"""Whole runs of the playbooks, on sandboxes."""

import json
import re

import pytest

from lab.rack import HostSpec
from support.fresh_rack import NEW, OLD, assert_provisioned, codes_by_host, fresh_hosts, report_of, write_site


def counting_python(folder):
    """An interpreter that notes each time that a host starts it, which is once for each module run."""
    python = folder / "python"
    python.write_text(f'#!/bin/sh\necho >> {folder}/$(uname -n).runs\nexec /usr/bin/python3 "$@"\n')
    python.chmod(0o755)
    return python


def module_runs(folder):
    return {path.stem: len(path.read_text()) for path in folder.glob("*.runs")}


@pytest.fixture(scope="module")
def story(make_shared_rack):
    """A fresh rack, rehearsed and then provisioned."""
    rack = make_shared_rack(fresh_hosts())
    write_site(rack)

    def state():
        return [(host.changes(), host.cards[0].flash, host.cards[0].next_link_types) for host in rack]

    before = state()
    rehearsal = rack.playbook("linkup.rdma.provision", "--check", "--diff")
    untouched = state() == before
    return rack, rehearsal, untouched, rack.playbook("linkup.rdma.provision")


@pytest.mark.quick
def test_check_mode_prints_the_plan_and_changes_nothing(story):
    _, rehearsal, untouched, _ = story
    assert rehearsal.returncode == 0, rehearsal.stdout
    assert untouched
    assert "+DefaultLimitMEMLOCK=infinity" in rehearsal.stdout
    plan = rehearsal.stdout.partition("The plan (check mode")[2]
    assert rehearsal.stdout.count("- write /etc/systemd/system.conf.d/99-linkup.conf") == 1
    assert all(word in plan for word in ("node01", "node02", "ibverbs-providers", "firmware", "opensm")), plan


@pytest.mark.quick
def test_one_run_takes_fresh_hosts_to_proven_ports(story):
    rack, _, _, run = story
    assert_provisioned(rack, run)
    assert re.search(rf"^node02 +mlx5_0/1 +IB +ACTIVE +200 +{NEW} +proven \(fabric\)$", run.stdout, re.MULTILINE)
    assert any(OLD in change and NEW in change for change in report_of(rack)["node01"]["changes"])


@pytest.mark.quick
def test_a_converged_run_changes_nothing_in_one_module_run_a_host(story, tmp_path):
    rack = story[0]
    write_site(rack, python=counting_python(tmp_path))
    run = rack.playbook("linkup.rdma.provision")
    assert_provisioned(rack, run)
    assert re.findall(r"changed=(\d+)", run.stdout) == ["0", "0"]
    assert module_runs(tmp_path) == {"node01": 1, "node02": 1}


def test_check_mode_fails_for_a_pulled_cable(story):
    rack = story[0]
    rack.pull_cable("node02")
    run = rack.playbook("linkup.rdma.provision", "--check")
    rack.restore_cable("node02")
    assert (run.returncode, codes_by_host(rack)) == (2, {"node01": [], "node02": ["link-polling"]}), run.stdout
    assert "Nothing to change" not in run.stdout


def test_a_dead_host_and_a_failed_one_do_not_stop_the_others(make_rack):
    rack = make_rack([HostSpec(f"node0{number}", installed=False) for number in (1, 2, 3)])
    rack["node01"].power_off()
    rack["node02"].write("/etc/modprobe.d/site.conf", "install ib_uverbs /bin/false\n")
    report = str(rack.inventory.with_name("report.json"))
    rack.write_inventory({"rdma_report_json": report}, groups={"subnet_managers": ["node03"]})
    run = rack.playbook("linkup.rdma.provision")
    assert run.returncode == 2
    assert codes_by_host(rack) == {"node01": ["host-unreachable"], "node02": ["rdma-driver-not-loaded"], "node03": []}
    assert "127.0.0.1" not in report_of(rack)["node01"]["findings"][0]["seen"]
    assert report_of(rack)["node03"]["ports"][0]["proven"]
    assert re.findall(r"failed=(\d+)", run.stdout) == ["1", "1", "0"]


def test_a_mistake_in_the_inventory_stops_the_run_before_any_host_is_contacted(make_rack, tmp_path):
    rack = make_rack(2)
    rack.write_inventory(host_vars={"node02": {"rdma_ports": {"mode": "fast"}}}, python=counting_python(tmp_path))
    run = rack.playbook("linkup.rdma.provision")
    assert run.returncode != 0
    assert "node02: rdma_ports[0].mode: 'fast' is not a port mode; write ib, eth or auto" in run.stdout
    assert module_runs(tmp_path) == {}


def test_a_source_that_ansible_would_skip_stops_the_run(make_rack, tmp_path):
    (tmp_path / "tenants.yml").write_text("all:\n\tvars: {}\n")
    run = make_rack(1).playbook("linkup.rdma.validate", "-i", tmp_path / "tenants.yml")
    assert (run.returncode, "tenants.yml: Ansible cannot parse it" in run.stdout) == (2, True), run.stdout


def test_a_playbook_that_follows_another_reports_only_its_own_run(make_rack, tmp_path):
    rack = make_rack([HostSpec("node01", installed=False)])
    rack.write_inventory(
        {"rdma_report_json": str(rack.inventory.with_name("report.json"))}, groups={"subnet_managers": ["node01"]}
    )
    (tmp_path / "site.yml").write_text(json.dumps([{"import_playbook": "linkup.rdma.provision"}] * 2))
    run = rack.playbook(tmp_path / "site.yml")
    assert (run.returncode, run.stdout.count("Ports proven: 1 of 1.")) == (0, 2), run.stdout
    assert report_of(rack)["node01"]["changes"] == []


def test_a_rehearsal_of_some_roles_plans_their_work_and_no_other(make_rack, tmp_path):
    rack = make_rack(fresh_hosts())
    write_site(rack)
    roles = [f"linkup.rdma.{name}" for name in ("drivers", "ipoib", "report")]
    (tmp_path / "site.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "roles": roles}]))
    run = rack.playbook(tmp_path / "site.yml", "--check")
    assert run.returncode == 0, run.stdout
    assert [word in run.stdout for word in ("ibverbs-providers", "IPoIB with", "opensm")] == [True, True, False]


def test_roles_and_modules_work_in_a_play_of_the_user(make_rack, tmp_path):
    rack = make_rack([HostSpec("node01", installed=False)])
    play = {
        "hosts": "all",
        "gather_facts": False,
        "vars": {"rdma_report_json": str(rack.inventory.with_name("report.json"))},
        "roles": ["linkup.rdma.drivers"],
        "tasks": [
            {"linkup.rdma.facts": {"topics": []}},
            {"ansible.builtin.assert": {"that": "ansible_facts.rdma.ports[0].state == 'INIT'"}},
            {"ansible.builtin.import_role": {"name": "linkup.rdma.report"}},
        ],
    }
    (tmp_path / "site.yml").write_text(json.dumps([play]))
    run = rack.playbook(tmp_path / "site.yml")
    assert codes_by_host(rack) == {"node01": ["no-subnet-manager"]}, run.stdout
