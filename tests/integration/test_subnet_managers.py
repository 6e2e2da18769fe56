"""A master, a standby and two tenants, through Ansible. The tests run in order, on one rack."""

import json
import re

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.facts import TOPIC
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Cluster, Host
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.faults import FAULTS
from lab.rack import HostSpec, wait_until
from support.racks import make_inventory
from support.subnets import guid_of, keys_of, kill_master, opensm_pids, run_opensm_module
from support.surveys import survey_of

FILES = {"sm1": "/etc/opensm/partitions.conf", "sm2": "/etc/rdma/partitions.conf"}
HOSTILE = {"__ansible_unsafe": "{{ 7 * 7 }}: ALL=full;\nblue"}


def write_site(rack, limited=(), **variables):
    partitions = [
        {"name": "red", "pkey": "0x0010", "full": "storage", "limited": list(limited), "trusted": True},
        {"name": HOSTILE, "pkey": "0x0020", "full": "b"},
    ]
    rack.write_inventory(
        {"rdma_default_partition": "limited", "rdma_partitions": partitions, **variables},
        groups={"subnet_managers": list(FILES), "storage": ["a"]},
    )


def play(rack, tmp_path, *options, **keywords):
    (tmp_path / "site.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, **keywords}]))
    return rack.playbook(tmp_path / "site.yml", *options)


def files(rack):
    return {rack[name].read(path) for name, path in FILES.items()}


def diagnosed(rack, names, managers):
    """The codes of this subject on these hosts, from real surveys."""
    inventory = make_inventory(names, groups={"subnet_managers": managers})
    hosts = {name: Host(name, inventory.hosts[name], *[survey_of(rack, name, [TOPIC])] * 2) for name in names}
    found = {finding.code for findings in diagnose(Cluster(inventory, hosts), Plan()).values() for finding in findings}
    return found & {fault.code for fault in FAULTS}


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    return make_shared_rack([HostSpec("sm1"), HostSpec("sm2", os="rocky"), HostSpec("a"), HostSpec("b")])


def test_the_role_brings_up_both_managers_and_the_tenants(rack, tmp_path):
    write_site(rack)
    run = play(rack, tmp_path, roles=["linkup.rdma.opensm"])
    assert (run.returncode, re.findall(r"^changed: \[(\w+)\]", run.stdout, re.MULTILINE)) == (0, ["sm2", "sm1"]), (
        run.stdout
    )
    wait_until(lambda: keys_of(rack["sm2"]) == {0x7FFF}, 120)
    assert [keys_of(host) for host in rack] == [{0xFFFF}, {0x7FFF}, {0x7FFF, 0x8010}, {0x7FFF, 0x8020}]
    [text] = files(rack)
    assert "# {{ 7 * 7 }}: ALL=full;\\nblue\n" in text


def test_members_outside_the_limit_or_switched_off_keep_their_place(rack):
    rack["b"].power_off()
    write_site(rack, limited=["sm2"])
    pids = [opensm_pids(rack[name]) for name in FILES]
    run = rack.playbook("linkup.rdma.provision", "--limit", "subnet_managers,b")
    rack["b"].power_on()
    assert re.findall(r"^(\w+) +:.* failed=1", run.stdout, re.MULTILINE) == ["b"], run.stdout
    assert "keep the last known GUIDs of a, b" in run.stdout
    stage = run.stdout.partition("PLAY [Set up the subnet managers")[2].partition("PLAY [Prove")[0]
    assert re.findall(r"^changed: \[(\w+)\]", stage, re.MULTILINE) == ["sm2", "sm1"]
    assert [opensm_pids(rack[name]) for name in FILES] == pids
    rack.wait_until_active()
    assert [keys_of(host) for host in rack] == [{0xFFFF}, {0x7FFF, 0x0010}, {0x7FFF, 0x8010}, {0x7FFF, 0x8020}]


def test_a_failed_read_back_in_the_role_takes_both_managers_back(rack, tmp_path):
    before, keys = files(rack), [keys_of(host) for host in rack]
    lie = f'[ "$6" = {rack["b"].status().lid} ] && sed s/0x0010/0x0000/ || cat'
    rack["sm1"].write("/usr/local/sbin/smpquery", f'#!/bin/sh\n/usr/sbin/smpquery "$@" | {{ {lie}; }}\n', 0o755)
    write_site(rack, limited=["sm2", "b"], rdma_sm_timeout=5)
    run = play(rack, tmp_path, "--limit", "subnet_managers", roles=["linkup.rdma.opensm"])
    rack["sm1"].run("rm /usr/local/sbin/smpquery")
    assert (run.returncode, "pkey-readback-failed" in run.stdout) == (2, True), run.stdout
    assert re.findall(r"^changed: \[(\w+)\]", run.stdout, re.MULTILINE) == ["sm2", "sm2"]
    assert files(rack) == before
    wait_until(lambda: [keys_of(host) for host in rack] == keys)


def test_the_module_alone_rehearses_with_a_diff(rack, tmp_path):
    before = files(rack)
    options = {"default_partition": "limited", "partitions": {"name": "x", "pkey": 5, "limited": guid_of(rack["a"])}}
    run = play(rack, tmp_path, "--check", "--diff", hosts="sm1", tasks=[{"linkup.rdma.opensm": options}])
    assert all(text in run.stdout for text in ("+x=0x0005:", "-red=0x0010:", "changed=1", "no full member")), run.stdout
    assert files(rack) == before


def test_the_standby_takes_over_with_the_same_keys_and_lids(rack):
    before = [(rack[name].status().lid, keys_of(rack[name])) for name in "ab"]
    kill_master(rack["sm1"], rack["sm2"])
    wait_until(lambda: all(host.status().sm_lid == rack["sm2"].status().lid for host in rack))
    assert [(rack[name].status().lid, keys_of(rack[name])) for name in "ab"] == before
    # Only the master's own port is a full member of the default partition.
    wait_until(lambda: (keys_of(rack["sm1"]), keys_of(rack["sm2"])) == ({0x7FFF}, {0xFFFF, 0x0010}))
    assert diagnosed(rack, list(FILES), list(FILES)) == {"sm-not-running"}
    assert diagnosed(rack, ["sm1"], ["sm1"]) == {"foreign-sm"}


def test_managers_with_different_keys_are_two_masters(rack):
    rack["sm1"].run("echo sm_key 2 >> /etc/opensm/opensm.conf; systemctl restart opensm@" + guid_of(rack["sm1"]))
    wait_until(lambda: "SMINFO_MASTER" in rack["sm1"].run("sminfo -D 0", check=False).stdout)
    wait_until(lambda: "sm-two-masters" in diagnosed(rack, list(FILES), list(FILES)), 60)


def test_a_port_that_stays_active_after_its_manager_died_is_a_finding(rack):
    for name in FILES:
        rack[name].run("systemctl stop 'opensm*'")
    assert "ACTIVE" in rack["a"].read("/sys/class/infiniband/mlx5_0/ports/1/state")
    assert diagnosed(rack, ["a"], []) == {"no-subnet-manager"}

    rack["a"].install("opensm")
    refused = run_opensm_module(rack, "a")
    assert ([finding["code"] for finding in refused["findings"]], opensm_pids(rack["a"])) == (
        ["partitions-would-open"],
        [],
    )
