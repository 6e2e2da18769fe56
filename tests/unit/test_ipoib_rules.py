from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.survey import read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import cluster_of, examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import from_capture, parse_capture
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.paths import read_paths
from support.hosts import ALL_MODULES, healthy
from support.ipoib import GUID, add_link, configured, ipoib_host, running, set_addresses
from support.racks import findings_of, rack_findings
from support.trees import capture_of

ADDRESS = "10.10.0.1/24"
JOIN = "ib0: multicast join failed for ff12:401b:ffff:0000:0000:0000:ffff:ffff, status -22"
IFCFG = "/etc/sysconfig/network-scripts/ifcfg-ib0"


def verdicts(host, **variables):
    return [(finding.code, finding.severity) for finding in findings_of(host, **variables)]


def rack_codes(*hosts):
    found = rack_findings({f"node{number}": host for number, host in enumerate(hosts)})
    return [[finding.code for finding in findings] for findings in found.values()]


def peer(number, address=None, **link):
    return ipoib_host(guid=GUID + 0x10 * number, addresses=[address or f"10.10.0.{number}/24"], **link)


def without_the_module():
    return running(healthy(), "networkd").loaded(set(ALL_MODULES) - {"ib_ipoib"})


def test_a_missing_interface_weighs_as_much_as_it_is_wanted():
    assert verdicts(without_the_module()) == [("ipoib-missing", "info")]
    assert verdicts(without_the_module().text(IFCFG, "DEVICE=ib0\n")) == [("ipoib-missing", "warning")]
    assert verdicts(without_the_module(), rdma_ipoib=ADDRESS) == [("ipoib-missing", "error")]
    assert verdicts(ipoib_host()) == []
    assert verdicts(without_the_module().port(link_layer="Ethernet")) == []


def test_no_carrier_on_an_active_port_is_a_failed_join():
    [finding] = findings_of(ipoib_host(carrier=0, addresses=[ADDRESS]).output("dmesg", f"[ 9.1] {JOIN}\n"))
    assert (finding.code, finding.severity, finding.subject) == ("ipoib-join-failed", "error", "mlx5_0/1")
    assert JOIN in finding.seen
    assert verdicts(ipoib_host(carrier=0)) == [("ipoib-join-failed", "warning")]


def test_what_only_looks_like_a_failed_join():
    assert verdicts(ipoib_host(addresses=[ADDRESS]).output("dmesg", JOIN)) == []
    assert verdicts(ipoib_host(carrier=0, flags="0x1002")) == []
    assert verdicts(ipoib_host(carrier=0, addresses=[ADDRESS]).port(state="INIT")) == [("no-subnet-manager", "error")]
    outside = add_link(ipoib_host(), "ib0.8020", parent="ib0", pkey=0x8020, carrier=0, addresses=[ADDRESS])
    assert verdicts(outside) == [("pkey-missing", "error")]


@pytest.mark.parametrize(
    ("line", "codes"),
    [
        (JOIN, ["ipoib-join-failed"]),
        (JOIN.replace("multicast join", "sendonly multicast join"), []),
        (JOIN.replace("ffff:ffff, status", "0000:00fb, status"), []),
    ],
)
def test_doctor_reads_a_pasted_kernel_log(tmp_path, line, codes):
    (tmp_path / "node01").write_text(f"[   12.345678] {line}\n")
    findings = examine(cluster_of(read_paths([tmp_path / "node01"]), inventory=None)).hosts["node01"].findings
    assert [finding.code for finding in findings if finding.code.startswith("ipoib")] == codes


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (IFCFG, "DEVICE=ib0\nCONNECTED_MODE=yes\n"),
        ("/etc/sysconfig/network/ifcfg-ib0", "IPOIB_MODE='connected'\n"),
        ("/etc/NetworkManager/system-connections/ib0", "interface-name=ib0\ntransport-mode=connected\n"),
        ("/etc/network/interfaces", "iface ib0 inet static\n  pre-up echo connected > /sys/class/net/ib0/mode\n"),
    ],
)
def test_a_file_that_asks_enhanced_ipoib_for_connected_mode(path, text):
    assert verdicts(ipoib_host().text(path, text)) == [("ipoib-mode-unsupported", "error")]
    assert verdicts(ipoib_host(connected=True).text(path, text)) == []
    assert verdicts(ipoib_host().text(path, text.replace("connected", "datagram").replace("yes", "no"))) == []


def test_an_interface_is_held_to_its_file_with_no_inventory_and_to_the_inventory_with_one():
    host = configured(ipoib_host(), {"address": ADDRESS})
    assert verdicts(host) == verdicts(host, rdma_ipoib=ADDRESS) == []
    assert verdicts(host, rdma_ipoib="10.10.0.2/24") == [("ipoib-not-configured", "error")]
    assert verdicts(set_addresses(host, "ib0", [])) == [("ipoib-not-configured", "error")]


def test_an_mtu_that_the_partition_holds_down_names_the_restart():
    host = configured(ipoib_host(), {"address": ADDRESS, "mtu": 4092}).text("/sys/class/net/ib0/mtu", "2044")
    [finding] = findings_of(host)
    assert (finding.seen, "restart opensm" in finding.fix) == ("ib0 has MTU 2044", True)


def test_one_address_on_two_hosts():
    assert rack_codes(peer(1), peer(2, ADDRESS), peer(3)) == [["ipoib-address-duplicate"]] * 2 + [[]]
    assert rack_codes(peer(1), peer(2, ADDRESS, pkey=0x8010)) == [[], []]


def test_the_host_with_the_odd_mtu_is_named():
    assert rack_codes(peer(1), peer(2), peer(3, mtu=65520)) == [[], [], ["mtu-mismatch"]]
    assert rack_codes(peer(1), peer(2, mtu=65520)) == [["mtu-mismatch"]] * 2
    assert rack_codes(peer(1), peer(2, "10.11.0.2/24", mtu=65520)) == [[], []]


def test_roce_interfaces_are_compared_too():
    def roce(number, mtu):
        host = healthy(guid=GUID + 0x10 * number, link_layer="Ethernet").text("/sys/class/net/eth2/mtu", str(mtu))
        host.text("/sys/class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/0", "eth2")
        return set_addresses(host, "eth2", [f"10.10.0.{number}/24"])

    found = rack_codes(roce(1, 9000), roce(2, 9000), roce(3, 1500))
    assert ["mtu-mismatch" in codes for codes in found] == [False, False, True]


def test_a_capture_with_the_first_releases_filters_keeps_the_network_files():
    keyfile = "/etc/NetworkManager/system-connections/ib0"
    host = ipoib_host().text(keyfile, "interface-name=ib0\n").text(IFCFG, "DEVICE=ib0\n")
    capture = capture_of(host.text("/run/systemd/network/10-ib0.network", "Name=ib0\n"))
    first = Path(__file__).parents[1] / "fixtures/captures/format-1/host-003.linkup.json"
    capture.asked = parse_capture(first.read_bytes()).asked
    claims = IPOIB_FACTS.of(read_survey(from_capture(capture).evidence)).claims
    assert [claim.names for claim in claims].count(["ib0"]) == 3
