"""RoCE rails and QoS on the real dcb, configfs, udev and network managers, over the interfaces of lab.dcbstub."""

import contextlib
import json
from pathlib import Path

import ansible
import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.packing import source_digest
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.reapply import reapply_program
from lab import dcbstub
from lab.guests.rack import CHECKOUT, running_rack
from lab.guests.unpacking import unpack_packages
from lab.rack import wait_until

FIRST = {
    "match": {"device": "rxe0"},
    "address": ["10.1.0.5/24", "fd00:1::5/64"],
    "gateway": ["10.1.0.1", "fd00:1::1"],
    "routes": "10.64.0.0/12",
    "mtu": 9000,
}
SECOND = {"match": {"device": "rxe1"}, "address": "10.1.0.6/24", "gateway": "10.1.0.1", "vlan": 100, "mtu": 4200}
# Each address's interface with its MTU and ARP settings, and the ways that the kernel chooses.
LIVE = """rail0 9000 2 1 2
rail1.100 4200 2 1 2
dev rail0
dev rail1.100
via 10.1.0.1 dev rail1.100
via fd00:1::1 dev rail0
via 10.1.0.1 dev rail0
"""
SHOW = r"""
for ip in 10.1.0.5 10.1.0.6; do for name in $(ip -o address show to $ip | cut -d' ' -f2); do
  echo $name $(cat /sys/class/net/$name/mtu; cd /proc/sys/net/ipv4/conf/$name; cat arp_announce arp_ignore rp_filter)
done; done
for way in '10.1.0.9 from 10.1.0.5' '10.1.0.9 from 10.1.0.6' '10.2.0.9 from 10.1.0.6' \
  'fd00:2::9 from fd00:1::5' 10.64.0.9
do ip -o route get $way 2>/dev/null | grep -oE '(via \S+ )?dev \S+'; done; true
"""
PORTS = [{"match": {"device": ["rxe0", "rxe1"]}}]
FACTORY = ("", "", "7", "0")
LOSSLESS = ("26:3 48:6", "3:on", "30", "106")
SITE = "[Match]\nName=rail0\n[Network]\nAddress=192.0.2.1/24\n"
OVER_RAIL = "SSH_CONNECTION='192.0.2.9 40000 192.0.2.1 22'"


@pytest.fixture(scope="module")
def guest():
    dcbstub.built()
    with running_rack() as rack:
        guest = rack.node01
        rack.node02.stop()
        # With these the modules run without a playbook around them, which is much quicker.
        guest.copy(Path(ansible.__file__).with_name("module_utils"), "/opt/python/ansible/module_utils")
        guest.write("/opt/python/ansible/__init__.py", "")
        for item in ("modules", "module_utils"):
            guest.copy(CHECKOUT / "plugins" / item, f"/opt/python/plugins/{item}")
        dcbstub.install(guest)
        yield guest


@pytest.fixture(autouse=True)
def new_rails(guest):
    guest.run(
        "find /etc -name '*linkup-roce-0*' -delete; rm -f /etc/systemd/network/20-site.network; networkctl reload\n"
        "for table in 22000 22001; do for version in 4 6; do ip -$version rule flush table $table; done; done; true"
    )
    dcbstub.load(guest)


def module(guest, name, environment="", **options):
    arguments = json.dumps({"ANSIBLE_MODULE_ARGS": options})
    done = guest.run(f"cd /opt/python; {environment} python3 -m plugins.modules.{name}", stdin=arguments, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def changes(guest, name, **options):
    result = module(guest, name, **options)
    assert (result["findings"], result.get("msg")) == ([], None)
    return result["changed"]


def codes(result):
    return [finding["code"] for finding in result["findings"]]


def becomes(read, expected):
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: read() == expected, timeout=180)
    assert read() == expected


def qos(guest):
    """The DSCP map, PFC, cable length and RDMA-CM's ToS of the second rail."""
    shown = guest.run(
        """echo $(dcb -N app show dev rail1 | cut -d' ' -f2-)
echo $(dcb pfc show dev rail1 prio-pfc | grep -o '[0-7]:on')
dcb pfc show dev rail1 delay | cut -d' ' -f2
cat /sys/kernel/config/rdma_cm/rxe1/ports/1/default_roce_tos 2>/dev/null || echo 0"""
    )
    return tuple(shown.stdout.splitlines())


def flaps(guest):
    return int(guest.run(f"cat {dcbstub.PARAMETERS}/flaps").stdout)


def test_the_real_dcb_sets_trust_map_and_pfc(guest):
    wanted = {"mode": "lossless", "cable": 30}
    assert changes(guest, "roce_qos", qos=wanted, ports=PORTS, _ansible_check_mode=True)
    assert qos(guest) == FACTORY
    assert changes(guest, "roce_qos", qos=wanted, ports=PORTS)
    assert not changes(guest, "roce_qos", qos=wanted, ports=PORTS)
    assert (qos(guest), flaps(guest)) == (LOSSLESS, 2)
    # dcb prints an error when it remaps a DSCP, though that works.
    assert changes(guest, "roce_qos", qos={"mode": "lossy", "priority": 5}, ports=PORTS)
    assert qos(guest) == ("26:5 48:6", "", "30", "106")


def test_pfc_stays_off_where_the_map_fails_or_the_firmware_owns_dcbx(guest):
    guest.run(f"echo 1 > {dcbstub.PARAMETERS}/refuse_dscp")
    assert codes(module(guest, "roce_qos", qos="lossless", ports=PORTS)) == ["roce-qos-differs"] * 2
    guest.run(f"cd {dcbstub.PARAMETERS}; echo 0 > refuse_dscp; echo 1 > firmware_dcbx")
    assert codes(module(guest, "roce_qos", qos="lossless", ports=PORTS)) == ["roce-dcbx-owned"] * 2
    assert (qos(guest), flaps(guest)) == (("", "", "7", "106"), 0)


def test_a_driver_reload_brings_the_qos_back_with_no_controller(guest, tmp_path):
    (tmp_path / "program").write_bytes(reapply_program())
    guest.copy(tmp_path / "program", "/root/program")
    store = {"subject": "roce", "source": source_digest(), "upload": "/root/program"}
    options = {"qos": {"mode": "lossless", "cable": 30}, "ports": PORTS}
    assert changes(guest, "reapply", **store, entry={"subject": "roce", "order": 20, "cards": [], "options": options})
    try:
        dcbstub.load(guest)
        becomes(lambda: qos(guest), LOSSLESS)
        assert "kubelet.service" in guest.run("systemctl show -p Before linkup-reapply.service").stdout
    finally:
        assert changes(guest, "reapply", **store)
    assert guest.run("find /etc /usr/local /var/lib -name '*reapply*'").stdout == ""


def test_a_change_to_the_connections_link_is_rolled_back_unless_confirmed(guest):
    def addresses():
        return guest.run("ip -o -4 address show rail0 | awk '{print $4}'; ip rule | grep 220; true").stdout.split()

    guest.write("/etc/systemd/network/20-site.network", SITE)
    guest.run("networkctl reload")
    becomes(addresses, ["192.0.2.1/24"])
    change = {"environment": OVER_RAIL, "interfaces": [FIRST], "adopt": True, "timeout": 15}
    assert codes(module(guest, "roce", **change)) == ["roce-cuts-connection"]
    assert changes(guest, "roce", **change, management_link="allow", rollback_after=0)
    assert "192.0.2.1/24" not in addresses()
    becomes(lambda: guest.run("find /etc /var/lib -name '*roce-*'").stdout, "")
    assert (addresses(), guest.run("cat /sys/class/net/rail0/mtu").stdout) == (["192.0.2.1/24"], "1500\n")

    assert changes(guest, "roce", **change, management_link="allow")
    assert changes(guest, "roce", confirm=True)
    assert "10.1.0.5/24" in addresses()
    assert guest.run("find /etc /var/lib -name '*rollback*'; systemctl list-timers --no-legend 'linkup*'").stdout == ""


def keeps_the_rails(guest, restart="true", **options):
    def live():
        return guest.run(SHOW).stdout

    assert changes(guest, "roce", interfaces=[FIRST, SECOND], **options)
    becomes(live, LIVE)
    dcbstub.load(guest)
    guest.run(restart)
    becomes(live, LIVE)
    assert not changes(guest, "roce", interfaces=[FIRST, SECOND])
    assert changes(guest, "roce", interfaces=[])
    left = "find /etc -name '*linkup-roce*'; (ip rule; ip -6 rule; ip route show table all) | grep ' 2200'; true"
    assert (guest.run(left).stdout, "10.1.0" in guest.run("ip address").stdout) == ("", False)


def test_networkd_keeps_the_rails(guest):
    keeps_the_rails(guest)


def test_netplans_interface_is_adopted_and_netplan_apply_leaves_it(guest):
    unpack_packages(guest, ["netplan.io"])
    guest.write("/etc/netplan/50-site.yaml", "network: {version: 2, ethernets: {rail0: {addresses: [192.0.2.1/24]}}}")
    guest.run("set -e; ldconfig; chmod 600 /etc/netplan/*; netplan generate; networkctl reload")
    try:
        [refusal] = module(guest, "roce", interfaces=[FIRST, SECOND])["findings"]
        assert (refusal["code"], "netplan" in refusal["seen"]) == ("roce-conflict", True)
        keeps_the_rails(guest, "netplan apply", adopt=True)
    finally:
        # netplan also tells NetworkManager, through udev, to leave the interface alone.
        generated = "/run/systemd/network /run/udev/rules.d /run/NetworkManager"
        guest.run(f"rm /etc/netplan/*; find {generated} -name '*netplan*' -delete")
        guest.run("udevadm control --reload; networkctl reload")


@pytest.mark.parametrize(
    ("backend", "package", "unit"),
    [("ifupdown", "ifupdown", "networking"), ("networkmanager", "network-manager", "NetworkManager")],
)
def test_another_network_manager_keeps_the_rails(guest, backend, package, unit):
    guest.write("/etc/NetworkManager/conf.d/lab.conf", "[keyfile]\nunmanaged-devices=interface-name:eth*\n")
    guest.write("/etc/network/interfaces", "source /etc/network/interfaces.d/*\n")
    unpack_packages(guest, [package])
    guest.run(f"systemctl start {unit}")
    try:
        keeps_the_rails(guest, f"systemctl restart {unit}" if backend == "ifupdown" else "true", manager=backend)
    finally:
        guest.run(f"systemctl stop {unit}")
