"""Two Soft-RoCE rails in each guest, on one switch that also routes. The rails start down, with no address.

The switch is a bridge in a network namespace of node02. `python -m lab.guests.rails ACTION FOLDER` serves Molecule.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from .host import LabError
from .rack import Rack
from .unpacking import unpack_packages

MTU = 4200
DSCP = 26
# The switch's port for each guest's rails, in order.
SWITCH_PORTS = {"node01": ("eth1", "eth2"), "node02": ("to0", "to1")}

_ON_SWITCH = "ip netns exec switch"
# A card is there at each boot, and so must Soft-RoCE be.
_UNIT = """[Unit]
Requires=sys-subsystem-net-devices-eth1.device sys-subsystem-net-devices-eth2.device
After=sys-subsystem-net-devices-eth1.device sys-subsystem-net-devices-eth2.device
Before=linkup-reapply.service
[Service]
Type=oneshot
ExecStart=rdma link add rxe0 type rxe netdev eth1
ExecStart=rdma link add rxe1 type rxe netdev eth2
[Install]
WantedBy=multi-user.target
"""
_FORGET_ADDRESSES = "set -e; rm /etc/systemd/network/10-eth?.network; networkctl reload"
# With these rules, udev would load the iSCSI and NFS modules, which takes an emulated processor long.
_FEWER_MODULES = (
    "cd /lib/udev/rules.d; for rule in *-rdma-ulp-* *-iwpmd.*; do ln -sf /dev/null /etc/udev/rules.d/$rule; done"
)
_NODE01 = """
for name in eth1 eth2; do
    device=$(basename $(readlink /sys/class/net/$name/device))
    for step in unbind bind; do echo $device > /sys/bus/virtio/drivers/virtio_net/$step; done
done
systemctl enable --now lab-rails.service
"""
_NODE02 = f"""
ip netns add switch
ip -n switch link add switch type bridge
for number in 0 1; do
    ip link set eth$((number + 1)) netns switch
    ip link add rail$number type veth peer name to$number netns switch
    rdma link add rxe$number type rxe netdev rail$number
done
for port in eth1 eth2 to0 to1; do ip -n switch link set $port mtu {MTU} master switch up; done
for subnet in 11 12 21 22; do ip -n switch address add 10.$subnet.0.254/24 dev switch; done
ip -n switch link set switch up
{_ON_SWITCH} sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.all.send_redirects=0 net.ipv4.conf.switch.send_redirects=0
"""


def address_of(host: str, rail: int, *, routed: bool) -> str:
    return f"10.{host[-1]}{rail + 1}.0.1" if routed else f"10.10.0.{host[-1]}{rail + 1}"


def set_up_rails(rack: Rack) -> None:
    rack.node01.write("/etc/systemd/system/lab-rails.service", _UNIT)
    scripts = {"node01": _NODE01, "node02": _NODE02}
    rack.on_each(lambda guest: guest.run("\n".join([_FORGET_ADDRESSES, _FEWER_MODULES, scripts[guest.name]])))
    unpack_packages(rack.node01, ["rdmacm-utils"])
    unpack_packages(rack.node02, ["rdmacm-utils", "tcpdump"])
    write_inventory(rack, routed=False)
    _start_capture(rack)


def write_inventory(rack: Rack, *, routed: bool) -> None:
    def entry(host: str, rail: int) -> dict[str, object]:
        address = address_of(host, rail, routed=routed)
        gateway = {"gateway": f"{address.rpartition('.')[0]}.254"} if routed else {}
        return {"match": {"device": f"rxe{rail}"}, "address": f"{address}/24", "mtu": MTU, **gateway}

    variables = {"rdma_roce_qos": "lossless", "rdma_report_json": str(rack.folder / "report.json")}
    rack.write_inventory(
        variables, hosts={name: {"rdma_roce": [entry(name, 0), entry(name, 1)]} for name in SWITCH_PORTS}
    )


def check_traffic(rack: Rack) -> None:
    """Checks what was captured since the last call, which is the probe's traffic, and then that of rping."""
    routed = "gateway" in rack.inventory.read_text()
    _check_capture(rack, "the probe", routed=routed)
    for rail in (0, 1):
        # From each rail to the other host's other rail.
        client, server = address_of("node01", rail, routed=routed), address_of("node02", 1 - rail, routed=routed)
        rack.node02.run(f"systemd-run --quiet rping -s -a {server} -p {7000 + rail} -C 3")
        rack.node02.run(
            f"until rdma resource show cm_id | grep -q 'LISTEN.*:{7000 + rail}'; do sleep 0.3; done", timeout=60
        )
        rack.node01.run(f"timeout 60 rping -c -I {client} -a {server} -p {7000 + rail} -C 3")
    _check_capture(rack, "rping", routed=routed)


def _start_capture(rack: Rack) -> None:
    rack.node02.run(
        f"""systemctl stop capture 2>/dev/null; rm -f /run/capture.pcap
systemd-run --quiet --unit capture {_ON_SWITCH} tcpdump -Z root -i any -s 96 -U -w /run/capture.pcap udp port 4791
until [ -e /run/capture.pcap ]; do sleep 0.3; done""",
        timeout=60,
    )


def _check_capture(rack: Rack, sender: str, *, routed: bool) -> None:
    # tcpdump names the interfaces by their indexes, so it reads the file where it wrote it.
    text = rack.node02.run(f"sleep 2; {_ON_SWITCH} tcpdump -Z root -nv -r /run/capture.pcap").stdout
    # P marks a packet that came in for another host, and In one for the router.
    packets = re.findall(r" (eth\d|to\d) +(?:P|In) +IP \(tos (0x\w+).*\n +([\d.]+)\.\d+ >", text)
    seen = Counter((port, source, int(tos, 16) >> 2) for port, tos, source in packets)
    wanted = {
        (port, address_of(host, rail, routed=routed), DSCP)
        for host, ports in SWITCH_PORTS.items()
        for rail, port in enumerate(ports)
    }
    print(f"Packets of {sender}, by switch port, source and DSCP: {dict(seen)}")
    _start_capture(rack)
    if seen.keys() != wanted:
        raise LabError(f"Wanted {sorted(wanted)}. The capture begins:\n{text[:600]}")


def _reboot(rack: Rack) -> None:
    rack.node01.reboot()
    rack.node01.run("systemctl is-system-running --wait", check=False)


if __name__ == "__main__":
    actions = {
        "check": check_traffic,
        "route": lambda rack: write_inventory(rack, routed=True),
        "reboot": _reboot,
    }
    actions[sys.argv[1]](Rack(Path(sys.argv[2])))
