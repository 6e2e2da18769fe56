"""linkup fabric as a command: on files, over SSH, and on a host."""

import gzip
import json

import pytest

from lab.rack import CardSpec, HostSpec
from support.command import LINKUP_IN_SANDBOX, linkup
from support.fat_trees import fat_tree
from support.subnets import run_opensm_module

LOGS_ITS_USE = '#!/bin/sh\necho "$*" >> /run/used\nexec /usr/sbin/ibqueryerrors "$@"\n'


def test_exit_status_and_files(tmp_path):
    tree = fat_tree()
    (tmp_path / "old.gz").write_bytes(gzip.compress(tree.dump().encode()))
    before = linkup("fabric", "old.gz", "--json", cwd=tmp_path)
    assert (before.returncode, before.stderr) == (0, "")
    (tmp_path / "old.json").write_text(before.stdout)
    tree.swap(("leaf1", 1), ("leaf1", 2))
    tree.devices["node001 mlx5_0"].description = "node001\x1b[2J"
    (tmp_path / "new").mkdir()
    (tmp_path / "new/dump").write_text(tree.dump())
    (tmp_path / "new/notes").write_text("after the move")
    after = linkup("fabric", "new", "--baseline", "old.json", "--html", "page.html", cwd=tmp_path)
    assert (after.returncode, "error cable-miswired" in after.stdout, "\x1b" in after.stdout) == (1, True, False)
    assert "cable-miswired" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["notes"], "notes: no output of ibnetdiscover"),
        (["absent"], "absent: No such file"),
        (["failed"], "Query SA failed"),
        (["cut", "--slurm", "topology.conf"], "The dump is partial"),
    ],
)
def test_bad_input_gives_status_2_and_writes_nothing(tmp_path, arguments, words):
    files = {"notes": "hello", "failed": "Query SA failed: Connection timed out", "cut": fat_tree().dump()[:9000]}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    run = linkup("fabric", *arguments, cwd=tmp_path)
    assert (run.returncode, words in run.stderr, (tmp_path / "topology.conf").exists()) == (2, True, False), run.stderr


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "dump").write_text("the only copy")
    run = linkup("fabric", tmp_path / "dump", "--slurm", tmp_path / "dump")
    assert (run.returncode, "overwritten" in run.stderr, (tmp_path / "dump").read_text()) == (2, True, "the only copy")


def test_an_inventory_names_the_adapters_of_a_saved_dump_and_limits_slurms_nodes(tmp_path):
    tree = fat_tree(hosts=4, rails=1)
    guids = {f"gpu{at}.example": tree.devices[f"node00{at} mlx5_0"].guid + 1 for at in (1, 2, 3)}
    hosts = {name: {"rdma_port_guids": [f"{guid:#018x}"]} for name, guid in guids.items()}
    (tmp_path / "hosts.yml").write_text(json.dumps({"all": {"hosts": hosts}}))
    (tmp_path / "dump").write_text(tree.dump())
    run = linkup("fabric", "dump", "-i", "hosts.yml", "-l", "gpu[12]*", "--json", "--slurm", "out", cwd=tmp_path)
    assert [each["host"] for each in json.loads(run.stdout)["fabrics"][0]["adapters"]] == [*guids, "node004"]
    assert (tmp_path / "out").read_text().endswith("SwitchName=leaf1 Nodes=gpu[1-2]\n")


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    """The fabric `idle` has no SM."""
    rack = make_shared_rack(
        [HostSpec(name, [CardSpec(), CardSpec(fabric="idle")], packages=("opensm",)) for name in "ab"]
    )
    rack.write_inventory()
    started = run_opensm_module(rack, "a", sm_ports={"device": "mlx5_0"}, sm_options={"routing_engine": "ftree"})
    assert started["findings"] == []
    for host in rack:
        host.write("/usr/local/sbin/ibqueryerrors", LOGS_ITS_USE, 0o755)
    return rack


def over_ssh(rack):
    run = linkup("fabric", "-i", rack.inventory, "--json", "--interval", 0.1, env=rack.environment)
    return run.returncode, json.loads(run.stdout)["fabrics"] if run.stdout else run.stderr


def test_each_fabric_is_read_once_and_no_counter_is_cleared(rack):
    status, fabrics = over_ssh(rack)
    assert [[each["name"] for each in fabric["adapters"]] for fabric in fabrics] == [
        ["a mlx5_0", "b mlx5_0"],
        ["a mlx5_1", "b mlx5_1"],
    ]
    # The lab's links run at SDR, between ports that support HDR.
    assert (status, [{each["code"] for each in fabric["findings"]} - {"link-degraded"} for fabric in fabrics]) == (
        1,
        [{"routing-fallback"}, {"fabric-partial", "port-not-activated"}],
    )
    used = sorted(rack["a"].run("cat /run/used").stdout.splitlines())
    assert used == [f"-C mlx5_{card} -P 1 --skip-sl" for card in (0, 0, 1, 1)]


def test_on_a_host_it_reads_that_hosts_fabrics(rack):
    run = rack["b"].run([*LINKUP_IN_SANDBOX, "fabric", "--json", "--interval", "0"], check=False)
    assert [len(fabric["links"]) for fabric in json.loads(run.stdout)["fabrics"]] == [2, 2], run.stderr


def test_a_tool_that_reads_nothing_and_exits_0_is_no_healthy_fabric(rack):
    rack["a"].write("/usr/local/sbin/ibnetdiscover", "#!/bin/sh\n", 0o755)
    rack["b"].write(
        "/usr/local/sbin/ibnetdiscover", '#!/bin/sh\n[ $2 = mlx5_1 ] || /usr/sbin/ibnetdiscover "$@"\n', 0o755
    )
    status, [fabric] = over_ssh(rack)
    [unseen] = (each for each in fabric["findings"] if each["code"] == "fabric-partial")
    assert (status, unseen["severity"], unseen["seen"]) == (
        1,
        "error",
        "no dump shows 2 ports with a link: a mlx5_1/1, b mlx5_1/1",
    )
