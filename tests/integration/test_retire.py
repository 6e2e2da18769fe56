"""linkup.rdma.retire on a provisioned rack. The tests run in order."""

import json

import pytest

from lab.rack import HostSpec
from support.fresh_rack import codes_by_host, report_of
from support.site import changed_hosts
from support.subnets import addresses, keys_of, opensm_pids

MARKS = "/var/lib/linkup/canaries.json"
MARK = {"change": "kernel 6.9", "canary": "node09", "way_back": "boot 6.1", "ports": []}


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    rack = make_shared_rack([HostSpec("sm1"), HostSpec("sm2", os="rocky")])
    variables = {
        "rdma_default_partition": "full",
        "rdma_partitions": [{"name": "jobs", "pkey": "0x0010", "full": "all"}],
        "rdma_report_json": str(rack.inventory.with_name("report.json")),
    }
    address = {"sm1": {"rdma_ipoib": {"address": "10.10.0.1/24"}}}
    rack.write_inventory(variables, address, groups={"subnet_managers": ["sm1", "sm2"]})
    run = rack.playbook("linkup.rdma.provision")
    assert run.returncode == 0, run.stdout
    return rack


def retire(rack, hosts, *options):
    return rack.playbook("linkup.rdma.retire", "--limit", hosts, *options)


def traces(host):
    """The files that have Linkup in their path, or its mark in their text."""
    script = "find /etc /var/lib/linkup /usr/local/bin -path '*linkup*' "
    script += " ! -path '*linkup-lab*' ! -name 'before-linkup.*' 2>/dev/null; "
    script += "grep -rls 'Written by Linkup' /etc/opensm /etc/rdma /etc/default /etc/sysconfig; true"
    return sorted(host.run(script).stdout.split())


def test_it_refuses_without_a_limit_and_with_all_managers(rack):
    before = [traces(host) for host in rack]
    run = rack.playbook("linkup.rdma.retire")
    assert (run.returncode, "name them with --limit" in run.stdout) == (2, True), run.stdout
    assert retire(rack, "subnet_managers").returncode == 2
    assert codes_by_host(rack) == {"sm1": ["retire-last-manager"], "sm2": ["retire-last-manager"]}
    assert ([traces(host) for host in rack], all(map(opensm_pids, rack))) == (before, True)


def test_the_master_hands_over_and_nothing_of_linkup_is_left(rack):
    host, before = rack["sm1"], traces(rack["sm1"])
    assert {"/usr/local/bin/linkup-probe", "/var/lib/linkup/ports.json", "/etc/opensm/opensm.conf"} <= set(before)
    rehearsal = retire(rack, "sm1", "--check")
    planned = report_of(rack)["sm1"]["changes"]
    assert (rehearsal.returncode, traces(host), bool(opensm_pids(host))) == (0, before, True), rehearsal.stdout

    run = retire(rack, "sm1")
    assert (run.returncode, report_of(rack)["sm1"]["changes"]) == (0, planned), run.stdout
    assert (traces(host), bool(opensm_pids(host))) == ([], False)
    assert addresses(host) == {}
    assert "SMINFO_MASTER" in rack["sm2"].run("sminfo").stdout
    assert 0x8010 in keys_of(rack["sm2"])

    again = retire(rack, "sm1")
    assert (again.returncode, changed_hosts(again.stdout), traces(host)) == (0, [], []), again.stdout


def test_the_last_live_manager_goes_only_when_asked_and_a_mark_stays(rack):
    host = rack["sm2"]
    host.write(MARKS, json.dumps({"format": 1, "marks": [MARK]}))
    before = traces(host)
    assert (retire(rack, "sm2").returncode, codes_by_host(rack)) == (2, {"sm2": ["retire-last-manager"]})
    assert (traces(host), bool(opensm_pids(host))) == (before, True)
    run = retire(rack, "sm2", "-e", "rdma_activation_last_manager=allow")
    assert (run.returncode, traces(host), bool(opensm_pids(host))) == (0, ["/var/lib/linkup", MARKS], False), run.stdout
    assert codes_by_host(rack) == {"sm2": ["no-subnet-manager", "retire-kept"]}
