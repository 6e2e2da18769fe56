"""The topology that linkup fabric writes for Slurm, under Debian's slurmctld."""

import os
import re
import subprocess

import pytest
import yaml
from ClusterShell.NodeSet import NodeSet

from lab.rack import wait_until
from support.command import linkup
from support.fat_trees import fat_tree

SETTINGS = """
ClusterName=lab
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
MailProg=/bin/true
TopologyPlugin=topology/tree
SlurmctldDebug=debug
StateSaveLocation={folder}
SlurmctldPidFile={folder}/pid
SlurmctldLogFile={folder}/log
NodeName={nodes} NodeAddr={addresses} State=DOWN
PartitionName=all Nodes=ALL
"""


def written(folder, name, *trees):
    paths = [folder / f"dump{at}" for at in range(len(trees))]
    for path, tree in zip(paths, trees, strict=True):
        path.write_text(tree if isinstance(tree, str) else tree.dump())
    run = linkup("fabric", *paths, "--slurm", folder / name)
    assert run.returncode < 2, run.stderr
    return (folder / name).read_text()


def slurm_log(folder, hosts):
    """slurmctld has no option to check its files, so it is started, in a network of its own."""
    if os.geteuid():
        pytest.skip("a network namespace needs root")
    addresses = ",".join(f"127.1.{at // 250}.{at % 250 + 1}" for at in range(len(hosts)))
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder, nodes=",".join(hosts), addresses=addresses))
    # With no address but 127.0.0.1, its getaddrinfo finds nothing.
    script = f"ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec slurmctld -D -c -f {folder}/slurm.conf"
    log = folder / "log"
    log.write_text("")
    silent = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(
        ["setpriv", "--pdeathsig", "KILL", "unshare", "--net", "sh", "-c", script], **silent
    ) as slurm:
        try:
            wait_until(lambda: "Running as primary controller" in log.read_text() or slurm.poll() is not None, 20)
        finally:
            slurm.kill()
    assert "Running as primary controller" in log.read_text(), log.read_text()[-2000:]
    return log.read_text()


def complaints(log):
    return re.findall(r"(?im)^.*(?:error|warning|fatal|TOPOLOGY:).*(?:switch|topology|hostname|host name).*$", log)


def test_slurmctld_starts_on_a_rail_design_with_no_complaint(tmp_path):
    tree = fat_tree(hosts=30, rails=4, per_leaf=8)
    tree.pull(("node003 mlx5_2", 1))
    tree.swap(("leaf1", 1), ("leaf5", 1))
    tree.connect((tree.adapter("login.example mlx5_0"), 1), ("leaf2", 20))
    storage = fat_tree(hosts=40, rails=1, per_leaf=40, first_guid=0x0002C90400000000)
    conf = written(tmp_path, "topology.conf", storage, tree)
    assert "SwitchName=leaf1 Nodes=login,node[001-008]\n" in conf
    hosts = ["login", *(f"node{number:03}" for number in range(1, 31))]
    log = slurm_log(tmp_path, hosts)
    assert complaints(log) == []
    assert "Switch level:1 name:spine1 nodes:login,node[001-030]" in log

    (tmp_path / "topology.conf").write_text(conf.replace("node[001-008]", "node[001-009],ghost"))
    assert len(complaints(slurm_log(tmp_path, hosts))) >= 1


@pytest.mark.parametrize("name", ["ndr-rails", "qdr-qlogic-director", "qdr-mellanox"])
def test_slurmctld_starts_on_the_field_dumps(tmp_path, field_data, name):
    conf = written(tmp_path, "topology.conf", (field_data / f"fabric/ibnetdiscover-{name}.txt").read_text())
    hosts = [host for nodes in re.findall(r"Nodes=(\S+)", conf) for host in NodeSet(nodes)]
    assert len(hosts) == len(set(hosts)) == {"ndr-rails": 121, "qdr-qlogic-director": 281, "qdr-mellanox": 96}[name]
    assert complaints(slurm_log(tmp_path, hosts)) == []


def test_the_yaml_form_has_the_same_tree(tmp_path):
    [topology] = yaml.safe_load(written(tmp_path, "topology.yaml", fat_tree(hosts=6)))
    assert next(iter(topology)) == "topology"
    assert topology["tree"]["switches"] == [
        {"switch": "leaf1", "nodes": "node[001-004]"},
        {"switch": "leaf3", "nodes": "node[005-006]"},
        {"switch": "spine1", "children": "leaf[1,3]"},
    ]
