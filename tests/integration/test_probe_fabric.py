"""The peer level between sandboxes."""

import json

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.modules import probe_peer
from lab.rack import wait_until
from support.fresh_rack import report_of

LINK = {"device": "mlx5_0", "partition": "0x0010"}


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    """node01 and node02 are full members of the partition 0x0010, the others limited ones."""
    rack = make_shared_rack(4)
    full = ", ".join(f"{rack[name].cards[0].ports[0].guid:#018x}=full" for name in ("node01", "node02"))
    rack["node01"].install("opensm")
    partitions = f"Default=0x7fff: ALL=limited, SELF=full;\njobs=0x0010: ALL=limited, {full};\n"
    rack["node01"].write("/etc/opensm/partitions.conf", partitions)
    rack.start_subnet_manager("node01")
    return rack


def holders(rack):
    return [host.name for host in rack if "probe_peer" in host.run("ps -eo args").stdout]


def exchange(rack, caller, callee, **stale):
    """`stale` replaces what the callee is told of the caller."""
    offered = rack.module(caller, "probe_peer", {"step": "offer", "links": [LINK]})
    links = [LINK | {"other": end_of(offered) | stale}]
    answered = rack.module(callee, "probe_peer", {"step": "answer", "links": links})
    links = [LINK | {"other": end_of(answered)}]
    exchanged = rack.module(caller, "probe_peer", {"step": "exchange", "session": offered["session"], "links": links})
    assert rack.module(callee, "probe_peer", {"step": "close", "session": answered["session"]})["findings"] == []
    return exchanged["links"][0]


def end_of(result):
    return result["links"][0]["end"]


def test_validate_blames_the_port_that_is_cut_off_and_proves_the_limited_members(rack):
    rack.write_inventory({"rdma_probe_level": "peer", "rdma_report_json": rack.inventory.with_name("report.json")})
    rack["node02"].write("/run/lab-verbs/mlx5_0", "cut")
    run = rack.playbook("linkup.rdma.validate")
    rack["node02"].write("/run/lab-verbs/mlx5_0", "")
    assert run.returncode == 2, run.stdout
    report = report_of(rack)
    findings = [(name, each) for name, host in report.items() for each in host["findings"]]
    of_the_probe = [(name, each["code"]) for name, each in findings if each["code"].startswith(("peer", "probe"))]
    assert of_the_probe == [("node02", "peer-unreachable")]
    probes = [host["ports"][0]["probe"] for host in report.values()]
    outcomes = [(True, True), (True, False), (False, True), (False, True)]
    assert [(probe["loopback"], probe["proven"]) for probe in probes] == outcomes
    assert {peer["partition"] for probe in probes for peer in probe["peers"]} == {"0x0010"}
    wait_until(lambda: not holders(rack))


def test_a_path_that_drops_full_packets_is_an_mtu_mismatch(rack):
    rack["node03"].write("/run/lab-verbs/mlx5_0", "small-frames")
    link = exchange(rack, "node01", "node03")
    rack["node03"].write("/run/lab-verbs/mlx5_0", "")
    assert (link["proven"], link["failure"]["code"]) == (False, "mtu-mismatch")


def test_two_limited_members_get_no_answer(rack):
    assert exchange(rack, "node03", "node04")["failure"]["code"] == "peer-unreachable"


def test_a_queue_pair_that_counts_packets_from_0_as_jobs_do_takes_none_of_the_probes(rack):
    assert exchange(rack, "node01", "node02", sequence=0)["failure"]["code"] == "peer-unreachable"


def test_the_modules_example_works_as_it_is(rack, tmp_path):
    (tmp_path / "example.yml").write_text(json.dumps(yaml.safe_load(probe_peer.EXAMPLES)))
    run = rack.playbook(tmp_path / "example.yml")
    assert run.returncode == 0, run.stdout


def test_a_session_that_is_gone_is_a_finding(rack):
    result = rack.module("node01", "probe_peer", {"step": "close", "session": "linkup-probe-gone"})
    assert (result["failed"], [finding["code"] for finding in result["findings"]]) == (True, ["probe-failed"])


def test_a_partition_that_the_port_is_not_in_is_a_finding_and_holds_no_process(rack):
    result = rack.module("node04", "probe_peer", {"step": "offer", "links": [LINK | {"partition": "0x0020"}]})
    assert [finding["code"] for finding in result["findings"]] == ["pkey-missing"]
    wait_until(lambda: not holders(rack))
