"""The probe on a real kernel and a real libibverbs, with one real fault at a time."""

import subprocess
from pathlib import Path

import pytest

from lab import siw
from support.probe import PROGRAM, install_probe, run_probe

BAD_PROVIDER = "/usr/local/lib/bad-provider.so"
NODE = "/dev/infiniband/uverbs0"
PROVIDER = "/usr/lib/*/libibverbs/librxe-rdmav*.so"


@pytest.fixture(scope="module")
def guest(soft_roce_rack):
    guest = soft_roce_rack.node01
    install_probe(guest)
    library = guest.machine.folder / "bad-provider.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("bad_provider.c")], check=True)
    guest.copy(library, BAD_PROVIDER)
    return guest


def with_provider(guest, fault, options=""):
    return run_probe(guest, options, before=f"LD_PRELOAD={BAD_PROVIDER} BAD_PROVIDER={fault}")


def left_behind(guest):
    """Processes, and queue pairs other than the kernel's own."""
    lines = guest.run("ps -eo args; rdma resource show qp").stdout.splitlines()
    return [line for line in lines if PROGRAM in line or "type RC" in line]


def says(finding, seen, fix):
    assert seen in finding["seen"]
    assert fix in finding["fix"]


def test_an_ordinary_user_proves_and_soaks_a_port(guest):
    probed = run_probe(guest, "--level soak --duration 1", user="tester")
    port = probed.port
    assert (probed.status, probed.findings, port["proven"]) == (0, [], True)
    assert (port["transport"], port["gid"], port["mtu"]) == ("RoCE v2", "::ffff:10.9.0.1", 1024)
    assert port["operations"] == ["WRITE", "SEND", "READ", "ATOMIC"]
    assert (port["bandwidth_gbps"] > 0, port["ceiling_gbps"], port["counters"]) == (True, None, {"link_downed": 0})
    assert left_behind(guest) == []


def test_provider_removed(guest):
    with guest.broken(f"tar -cPf /root/provider.tar --remove-files {PROVIDER}", "tar -xPf /root/provider.tar"):
        says(run_probe(guest).only_error("provider-missing"), "couldn't load driver 'librxe", "ibverbs-providers")


def test_device_node_missing_and_the_fix_mends_it(guest):
    guest.run(f"rm {NODE}")
    finding = run_probe(guest).only_error("uverbs-missing")
    assert f"{NODE} is absent" in finding["seen"]
    guest.run(finding["fix"].partition(", ")[0])
    assert run_probe(guest).port["proven"]


def test_node_not_readable(guest):
    with guest.broken(f"chmod 0600 {NODE}", f"chmod 0666 {NODE}"):
        says(run_probe(guest).only_error("device-permission"), "mode 0600", f"chmod 0666 {NODE}")


def test_memlock_of_64_kib_which_root_would_hide(guest):
    says(run_probe(guest, before="ulimit -l 64;").only_error("memlock-low"), "64 KiB", "memlock unlimited")
    assert run_probe(guest, "--user root", before="ulimit -l 64;").port["proven"]


def test_no_usable_gid(guest):
    with guest.broken("ip address del 10.9.0.1/24 dev eth1", "ip address replace 10.9.0.1/24 dev eth1"):
        says(run_probe(guest).only_error("roce-gid-unusable"), "only link-local", "IP address")


def test_status_9(guest):
    says(with_provider(guest, "no-remote-access").only_error("userspace-mismatch"), "status 9", "from one release")


def test_a_flipped_byte(guest):
    says(with_provider(guest, "flip").only_error("data-corrupted"), "1 of its bytes came wrong; byte 40000", "service")


@pytest.mark.parametrize(("fault", "code"), [("hang", "probe-hung"), ("crash", "probe-crashed")])
def test_a_hang_or_a_crash_leaves_no_process_and_no_queue_pair(guest, fault, code):
    says(with_provider(guest, fault, "--timeout 12").only_error(code), "WRITE of 1 byte", "from one release")
    assert left_behind(guest) == []


def test_iwarp_connects_through_rdma_cm_once_it_has_an_address(guest):
    siw.load(guest)
    # With its own MAC address, or udev would change that after siw has taken it for its GID.
    guest.run("ip link add d0 up address 52:54:00:00:09:01 type dummy && rdma link add siw0 type siw netdev d0")
    guest.run("modprobe rdma_ucm && udevadm settle")
    says(run_probe(guest, "siw0").only_error("probe-failed"), "no IP address", "IP address")

    guest.run("ip address add 192.0.2.1/24 dev d0")
    probed = run_probe(guest, "siw0 --level bandwidth --duration 0.1")
    assert (probed.findings, probed.port["proven"], probed.port["transport"]) == ([], True, "iWARP")
    assert probed.port["operations"] == ["WRITE", "SEND", "READ"]

    guest.run("modprobe -r rdma_ucm")
    says(run_probe(guest, "siw0").only_error("rdma-cm-missing"), "is absent", "modprobe rdma_ucm")
