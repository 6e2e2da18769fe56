"""The fabric test, switch ports and cable readings, through the playbooks on sandboxes."""

import json

import pytest

from lab.rack import wait_until
from support.cabling import MSTLINK_OUTPUT
from support.command import linkup
from support.fresh_rack import report_of


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    rack = make_shared_rack(3)
    rack.start_subnet_manager("node01")
    rack.wait_until_active()
    return rack


@pytest.fixture(scope="module")
def provisioned(rack):
    files = {f"rdma_report_{kind}": str(rack.inventory.with_name(f"report.{kind}")) for kind in ("json", "html")}
    rack.write_inventory(files)
    # A sandbox's speeds are those of this machine's memory, so the verdict on them is not tested here.
    run = rack.playbook("linkup.rdma.provision", "-e", "rdma_probe_level=fabric rdma_probe_duration=1")
    return run, report_of(rack), rack.inventory.with_name("report.html").read_text()


def test_every_port_streams_and_no_process_stays(rack, provisioned):
    run, hosts, page = provisioned
    assert {each["code"] for host in hosts.values() for each in host["findings"]} <= {"probe-slow"}, run.stdout
    ports = [port for host in hosts.values() for port in host["ports"]]
    assert all(port["speed"]["gbps"] > 0 and port["speed"]["latency_us"] > 0 for port in ports), run.stdout
    assert "Fabric test: 3 ports" in run.stdout and 'id="fabric-test"' in page
    wait_until(lambda: not any("probe_stream" in host.run("ps -eo args").stdout for host in rack))


def test_the_probe_on_a_host_writes_its_metrics(rack, provisioned):
    rack["node02"].run("linkup-probe --prometheus /var/tmp/linkup.prom")
    text, port = rack["node02"].read("/var/tmp/linkup.prom"), provisioned[1]["node02"]["ports"][0]
    assert 'linkup_port_proven{host="node02",port="mlx5_0/1"} 1' in text
    assert f'firmware="{port["firmware"]}",switch="{port["switch"]}",switch_port="{port["switch_port"]}"' in text
    assert 'counter="link_downed"' in text
    refused = rack["node02"].run("linkup-probe --prometheus /etc/linkup.prom", user="tester", check=False)
    assert (refused.returncode, "Permission denied" in refused.stderr) == (2, True)


def test_a_pulled_cable_is_reported_with_its_switch_port_and_its_reading(rack, provisioned):
    before = provisioned[1]["node03"]["ports"][0]
    assert len({host["ports"][0]["switch_port"] for host in provisioned[1].values()}) == 3
    for host in rack:
        host.write("/usr/local/bin/mstlink", f"#!/bin/sh\necho >> /run/asked\ncat <<'E'\n{MSTLINK_OUTPUT}\nE\n")
        host.run("chmod +x /usr/local/bin/mstlink")
    rack.pull_cable("node03")
    assert rack.playbook("linkup.rdma.validate", "-e", "rdma_probe_level=quick").returncode == 2
    for hosts in (report_of(rack), json.loads(linkup("doctor", "-i", rack.inventory, "--json").stdout)["hosts"]):
        (finding,) = (each for each in hosts["node03"]["findings"] if each["severity"] == "error")
        assert f"last seen on {before['switch']} port {before['switch_port']}; mstlink: " in finding["seen"]
    assert [host.name for host in rack if host.exists("/run/asked")] == ["node03"]
