"""Linkup imported into a site's own playbook, beside hosts and plays that are not its own."""

import json
import re

import pytest

from lab.rack import HostSpec
from support.command import linkup
from support.fresh_rack import report_of

HOSTILE = "{{ 6 * 7 }}"
LATER_PLAY = {
    "hosts": "all",
    "gather_facts": False,
    "tags": ["slurm"],
    "tasks": [{"ansible.builtin.debug": {"msg": "later {{ inventory_hostname }} {{ ansible_facts.rdma is defined }}"}}],
}


@pytest.fixture(scope="module")
def running_rack(make_shared_rack):
    rack = make_shared_rack([HostSpec("login01", []), HostSpec("node01"), HostSpec("node02")])
    rack.start_subnet_manager("node01")
    rack["login01"].power_off()
    return rack


@pytest.fixture
def rack(running_rack):
    write_inventory(running_rack)
    running_rack.inventory.with_name("report.json").unlink(missing_ok=True)
    return running_rack


def write_inventory(rack, login=None, **variables):
    variables["rdma_report_json"] = str(rack.inventory.with_name("report.json"))
    rack.write_inventory({"rdma_probe_level": "quick", **variables}, {"login01": login or {}})


def run_site(rack, plays, *options, **keywords):
    site = rack.inventory.with_name("site.yml")
    site.write_text(json.dumps(plays))
    return rack.playbook(site, *options, **keywords)


def with_facts(run):
    """The hosts that reached the later play, and whether each had Linkup's facts there."""
    assert run.returncode == 0, run.stdout
    return {name: has == "True" for name, has in re.findall(r'"later (\w+) (True|False)"', run.stdout)}


def test_a_disabled_host_a_free_strategy_and_a_foreign_variable(rack):
    login = {"rdma_enabled": False, "rdma_ipoib": {"address": "{{ not_set_here }}"}}
    write_inventory(rack, login, rdma_stack="doca-ofed")
    plays = [{"import_playbook": "linkup.rdma.validate", "tags": ["rdma"]}, LATER_PLAY]
    run = run_site(rack, plays, "--tags", "rdma,slurm", env={"ANSIBLE_STRATEGY": "free"})
    assert with_facts(run) == {"login01": False, "node01": True, "node02": True}
    assert list(report_of(rack)) == ["node01", "node02"]
    assert run.stdout.count("rdma_stack") == 1

    checked = linkup("check", "-i", rack.inventory)
    assert checked.stdout == "The inventory is valid: 2 hosts, and 1 with rdma_enabled: false.\n"
    assert checked.stderr.count("rdma_stack") == 1
    assert list(json.loads(linkup("doctor", "-i", rack.inventory, "--json").stdout)["hosts"]) == ["node01", "node02"]


@pytest.mark.parametrize(
    ("keywords", "options"),
    [({}, ["--skip-tags", "rdma"]), ({}, ["--tags", "slurm"]), ({"when": "false"}, [])],
    ids=["skipped", "not-chosen", "when"],
)
def test_an_import_that_is_left_out_does_nothing(rack, keywords, options):
    plays = [{"import_playbook": "linkup.rdma.provision", "tags": ["rdma"], **keywords}, LATER_PLAY]
    assert with_facts(run_site(rack, plays, *options)) == dict.fromkeys(rack.hosts, False)
    assert not rack.inventory.with_name("report.json").exists()


@pytest.mark.parametrize(("option", "is_proven"), [("--tags", True), ("--skip-tags", False)])
def test_a_stage_tag_keeps_the_survey_and_the_report(rack, option, is_proven):
    run = rack.playbook("linkup.rdma.validate", option, "prove", "--limit", "node02")
    assert (run.returncode, bool(report_of(rack)["node02"]["ports"][0]["proven"])) == (0, is_proven), run.stdout


def test_no_run_goes_without_its_report(rack):
    run = rack.playbook("linkup.rdma.validate", "--skip-tags", "always")
    assert (run.returncode, "would skip Linkup's locks" in run.stdout) == (2, True), run.stdout


def test_a_condition_on_the_import_that_is_false_for_the_first_host(rack):
    plays = [{"import_playbook": "linkup.rdma.validate", "when": "inventory_hostname == 'node02'"}, LATER_PLAY]
    assert with_facts(run_site(rack, plays)) == {"login01": False, "node01": False, "node02": True}
    assert list(report_of(rack)) == ["node02"]


def test_a_condition_that_cannot_be_read_does_not_pass_for_false(rack):
    assert run_site(rack, [{"import_playbook": "linkup.rdma.validate", "when": "never_set"}]).returncode == 2


def test_a_condition_on_roles_that_is_false_for_the_first_host(rack):
    roles = [{"role": f"linkup.rdma.{name}", "when": "inventory_hostname == 'node02'"} for name in ("ipoib", "report")]
    run = run_site(rack, [{"hosts": "all", "gather_facts": False, "roles": roles}, LATER_PLAY])
    assert with_facts(run) == {"login01": False, "node01": False, "node02": True}
    assert list(report_of(rack)) == ["node02"]


def test_a_failed_host_has_its_code_and_fix_in_the_message_and_its_text_stays_text(rack):
    rack["node02"].write("/etc/os-release", f'ID=debian\nVERSION_ID="{HOSTILE}"\n')
    write_inventory(rack, rdma_ports={"name": "rails"})
    says = "has {{ ansible_facts.rdma.system.version }} {{ ansible_facts.rdma.ports[0].name }}"
    later = {"hosts": "node02", "gather_facts": False, "tasks": [{"ansible.builtin.debug": {"msg": says}}]}
    run = run_site(rack, [{"import_playbook": "linkup.rdma.validate"}, later], "--limit", "login01,node02")
    assert re.search(r"\[login01\]: FAILED! => .*host-unreachable.*Fix: switch the host on", run.stdout), run.stdout
    assert f'"has {HOSTILE} rails"' in run.stdout
