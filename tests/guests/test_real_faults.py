"""Breaks real guests, a different way on each, and asks `linkup doctor` why.

The tests share one rack and run in order: first with Soft-RoCE alone, then with the emulated card.
"""

import json

import pytest

from lab.guests.cards import cable_pulled, fit_cards
from lab.guests.rack import running_rack
from support.command import linkup

NODE = "/dev/infiniband/uverbs0"
LIMITS = "/etc/security/limits.d/lab.conf"

# Writes a module without its signature, and with another checksum for each symbol that is named.
REBUILD = """
import sys
source, target, *symbols = sys.argv[1:]
module = bytearray(open(source, "rb").read().removesuffix(b"~Module signature appended~\\n"))
for symbol in symbols:
    module[module.index(symbol.encode().ljust(56, b"\\0")) - 8] ^= 1
open(target, "wb").write(module)
"""


@pytest.fixture(scope="module")
def rack():
    with running_rack(installed=True) as rack:
        rack.on_each(lambda guest: guest.write(LIMITS, "* - memlock unlimited\n"))
        limit = "[Manager]\nDefaultLimitMEMLOCK=infinity\n"
        rack.on_each(lambda guest: guest.write("/etc/systemd/system.conf.d/lab.conf", limit))
        rack.on_each(lambda guest: guest.run("systemctl daemon-reexec"))
        yield rack


def diagnosed(*arguments):
    run = linkup("doctor", "--json", *arguments)
    assert run.stdout, run.stderr
    return [host["findings"] for host in json.loads(run.stdout)["hosts"].values()]


def doctor(rack):
    return diagnosed("-i", rack.inventory, "--timeout", 600)


def codes(hosts):
    return [[finding["code"] for finding in findings] for findings in hosts]


@pytest.fixture(scope="class")
def soft_roce(rack):
    rack.add_soft_roce()
    rack.on_each(lambda guest: guest.run("modprobe rdma_ucm"))
    yield
    rack.on_each(lambda guest: guest.run("rdma link delete rxe0"))


@pytest.fixture(scope="class")
def cards(rack):
    fit_cards(rack)
    rack.on_each(lambda guest: guest.write("/root/rebuild.py", REBUILD))


@pytest.mark.usefixtures("soft_roce")
class TestSoftRoce:
    def test_sound_hosts_have_no_finding(self, rack):
        assert doctor(rack) == [[], []]

    def test_a_lost_device_and_a_link_that_is_down(self, rack):
        with (
            rack.node01.broken("rdma link delete rxe0", "rdma link add rxe0 type rxe netdev eth1 && udevadm settle"),
            rack.node02.broken("ip link set eth1 down", "ip link set eth1 up"),
        ):
            found = doctor(rack)
            assert codes(found) == [["adapter-not-found"], ["ethernet-link-down"]]
            rack.node02.run(found[1][0]["fix"].partition(",")[0])
            rack.node02.run("timeout 60 sh -c 'until rdma link | grep -q ACTIVE; do sleep 1; done'")

    def test_a_device_node_that_is_gone_or_closed(self, rack):
        with (
            rack.node01.broken(f"mv {NODE} /dev/hidden", f"mv /dev/hidden {NODE}"),
            rack.node02.broken(f"chmod 0600 {NODE}", f"chmod 0666 {NODE}"),
        ):
            assert rack.node01.run("ibv_devinfo", check=False).returncode
            assert rack.node02.run("ibv_devinfo", user="tester", check=False).returncode
            found = doctor(rack)
            assert codes(found) == [["uverbs-missing"], ["device-permission"]]
            for guest, [finding] in zip(rack.guests, found, strict=True):
                guest.run(finding["fix"].partition(",")[0])
                guest.run("ibv_devinfo", user="tester")

    def test_a_low_limit_and_no_connection_manager(self, rack):
        with (
            rack.node01.broken(f"sed -i s/unlimited/64/ {LIMITS}", f"sed -i s/64/unlimited/ {LIMITS}"),
            rack.node02.broken("rmmod rdma_ucm", "modprobe rdma_ucm"),
        ):
            # A login that is kept open keeps its limits.
            rack.node01.disconnect()
            assert rack.node01.run("ulimit -l", user="tester").stdout == "64\n"
            assert codes(doctor(rack)) == [["memlock-low"], ["rdma-cm-missing"]]

    def test_a_renamed_device_and_a_dat_conf_for_another(self, rack):
        rack.write_inventory({"rdma_ports": [{"match": {"device": "rxe0"}}]})
        rack.node02.write("/etc/dat.conf", 'old u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "mlx4_0 1" ""\n')
        with rack.node01.broken("rdma dev set rxe0 name rocep0s3", "rdma dev set rocep0s3 name rxe0"):
            found = doctor(rack)
        rack.node02.run("rm /etc/dat.conf")
        rack.write_inventory()
        assert codes(found) == [["device-renamed"], ["dat-conf-unusable"]]

    def test_a_host_without_providers_beside_its_twin(self, rack, tmp_path):
        rack.node02.run("dpkg --purge --force-depends ibverbs-providers")
        said = rack.node02.run("ibstatus; ibv_devinfo 2>&1", check=False).stdout
        (tmp_path / "said.txt").write_text(said)
        assert codes(diagnosed(tmp_path / "said.txt")) == [["provider-missing"]]
        found = doctor(rack)
        assert codes(found) == [[], ["provider-missing", "drift"]]
        rack.node02.run(found[1][0]["fix"])
        assert "rxe0" in rack.node02.run("ibv_devinfo").stdout


@pytest.mark.usefixtures("cards")
class TestCard:
    def test_a_blocked_driver_and_a_kernel_without_modules(self, rack):
        blocker = "/etc/modprobe.d/lab.conf"
        with (
            rack.node01.broken(f"echo blacklist mlx5_ib > {blocker}", f"rm {blocker}"),
            rack.node02.broken("mv /lib/modules /lib/away", "mv /lib/away /lib/modules"),
        ):
            found = doctor(rack)
        assert codes(found) == [["rdma-driver-not-loaded"], ["modules-missing-for-kernel"]]
        assert blocker in found[0][0]["fix"]

    def test_modules_that_the_kernel_refuses(self, rack):
        driver = "$(modinfo -n mlx5_ib)"
        rebuild = f"cp {driver} /root/sound.ko && python3 /root/rebuild.py {driver} {driver}"
        vendor = "/etc/infiniband/openib.conf"
        enforce = f"echo 1 > /sys/module/module/parameters/sig_enforce && install -D /dev/null {vendor}"
        with (
            rack.node01.broken(f"{rebuild} ib_register_device", f"cp /root/sound.ko {driver}"),
            rack.node02.broken(f"{rebuild} && {enforce}", f"cp /root/sound.ko {driver} && rm {vendor}"),
        ):
            assert all(rack.on_each(lambda guest: guest.run("modprobe mlx5_ib", check=False).returncode))
            found = doctor(rack)
        assert codes(found) == [["module-stack-mixed"], ["module-signature-rejected"]]
        assert "disagrees about version of symbol ib_register_device" in found[0][0]["seen"]

    def test_no_manager_and_no_cable_with_the_old_errors_still_in_the_log(self, rack):
        rack.on_each(lambda guest: guest.run("modprobe -a mlx5_ib ib_umad"))
        with cable_pulled(rack, rack.node02):
            assert codes(doctor(rack)) == [["no-subnet-manager"], ["link-polling"]]
