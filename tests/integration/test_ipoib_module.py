import json

import pytest

from lab.rack import CardSpec, HostSpec
from support.command import linkup
from support.fresh_rack import codes_by_host
from support.subnets import addresses

PARENT = {"address": ["10.10.0.1/24", "fd00::1/64"]}

pytestmark = pytest.mark.quick


@pytest.fixture
def rack(make_rack):
    """One host with a ConnectX-3, which offers connected mode, and no subnet manager."""
    return make_rack([HostSpec("node01", [CardSpec("ConnectX-3")])])


def configure(rack, *interfaces, check=False, **options):
    return rack.module("node01", "ipoib", {"interfaces": interfaces, "timeout": 1, **options}, check=check, diff=True)


def test_check_apply_reboot_change_and_remove(rack):
    host = rack["node01"]
    child = {"pkey": "0x0010", "address": "10.20.0.1/24", "mode": "connected"}
    before = host.changes()
    rehearsal = configure(rack, PARENT, child, check=True)
    assert "Address=10.20.0.1/24" in "".join(diff["after"] for diff in rehearsal["diff"])
    assert (host.changes(), addresses(host)) == (before, {})

    done = configure(rack, PARENT, child)
    assert (done["findings"], done["changes"]) == ([], rehearsal["changes"])
    host.reboot()
    assert addresses(host) == {"10.10.0.1/24": "ib0", "fd00::1/64": "ib0", "10.20.0.1/24": "ib0.8010"}
    assert host.run("cd /sys/class/net/ib0.8010; cat mode mtu").stdout.split() == ["connected", "65520"]
    assert not configure(rack, PARENT, child)["changed"]

    assert configure(rack, {"address": "10.10.0.2/24"})["findings"] == []
    assert addresses(host) == {"10.10.0.2/24": "ib0"}
    assert not host.exists("/sys/class/net/ib0.8010")

    assert configure(rack)["findings"] == []
    assert addresses(host) == {}
    assert host.run("ls /etc/systemd/network").stdout == ""


def test_drift_is_mended_and_a_floating_address_is_left(rack):
    host = rack["node01"]
    configure(rack, PARENT)
    host.run("ip address add 10.10.0.99/24 dev ib0")
    assert not configure(rack, PARENT)["changed"]
    host.run("ip address delete 10.10.0.1/24 dev ib0")
    assert configure(rack, PARENT)["changed"]
    assert set(addresses(host)) == {*PARENT["address"], "10.10.0.99/24"}


def test_someone_elses_interface_is_refused_until_it_is_adopted(rack):
    host, theirs = rack["node01"], "[Match]\nName=ib0\n[Network]\nAddress=192.0.2.1/24\n"
    host.write("/etc/systemd/network/20-site.network", theirs)
    host.run("networkctl reload")
    before = host.changes()
    [finding] = configure(rack, PARENT)["findings"]
    assert (finding["code"], "20-site.network" in finding["seen"]) == ("ipoib-conflict", True)
    assert host.changes() == before

    assert any("take over ib0" in line for line in configure(rack, PARENT, adopt=True)["changes"])
    assert set(addresses(host)) == set(PARENT["address"])
    assert host.read("/etc/systemd/network/20-site.network") == theirs


def test_the_interface_under_its_own_connection_is_not_changed(rack):
    def over(interface, *interfaces):
        command = ["env", f"SSH_CONNECTION=fe80::9%{interface} 40000 fe80::1 22", *rack.module_command("ipoib")]
        done = rack["node01"].run(command, stdin=rack.module_input({"interfaces": interfaces}), check=False)
        return [finding["code"] for finding in json.loads(done.stdout)["findings"]]

    child = {"pkey": "0x0010", "address": "10.20.0.1/24"}
    configure(rack, PARENT)
    assert over("ib0", PARENT, child) == []
    assert over("ib0.8010", {"address": "10.10.0.2/24"}, child) == ["ipoib-cuts-connection"]
    assert over("ib0.8010", PARENT) == ["ipoib-cuts-connection"]
    assert set(addresses(rack["node01"])) == {*PARENT["address"], child["address"]}


def test_doctor_holds_an_interface_to_its_file_over_ssh(rack):
    rack.start_subnet_manager("node01")
    configure(rack, PARENT)
    rack["node01"].run("ip address flush dev ib0")
    run = linkup("doctor", "-i", rack.write_inventory(), "--json", env=rack.environment)
    findings = json.loads(run.stdout)["hosts"]["node01"]["findings"]
    assert [each["seen"] for each in findings if each["code"] == "ipoib-not-configured"] == ["ib0 has no address"]


def test_a_manager_that_does_nothing_fails_the_read_back(rack):
    rack["node01"].write("/usr/local/sbin/networkctl", "#!/bin/sh\necho systemd 252\n")
    rack["node01"].run("chmod +x /usr/local/sbin/networkctl")
    result = configure(rack, PARENT)
    assert (result["failed"], result["findings"][0]["code"]) == (True, "ipoib-not-configured")


@pytest.mark.slow
def test_provision_takes_a_child_from_the_partitions_name_and_removes_it(make_rack):
    rack = make_rack(1)
    host = rack["node01"]
    variables = {
        "rdma_report_json": str(rack.inventory.with_name("report.json")),
        "rdma_default_partition": "limited",
        "rdma_partitions": [{"name": "storage", "pkey": "0x0010", "full": "node01", "ipoib": {"mtu": 4096}}],
    }
    for entries, expected in (
        ([{"partition": "Storage", "address": "10.20.0.1/24"}], {"10.20.0.1/24": "ib0.8010"}),
        ([], {}),
    ):
        rack.write_inventory({**variables, "rdma_ipoib": entries}, groups={"subnet_managers": ["node01"]})
        run = rack.playbook("linkup.rdma.provision")
        assert run.returncode == 0, run.stdout
        assert (addresses(host), codes_by_host(rack)) == (expected, {"node01": []})
