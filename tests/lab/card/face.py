"""What sysfs shows of a host's cards: a table for `Tree.draw`, with paths below /sys."""

from collections import namedtuple

from ..images import mac_of
from . import mlx4
from .models import RECOVERY_IDS
from .tree import Link

DOWN, INIT, ARMED, ACTIVE = 1, 2, 3, 4
STATES = {DOWN: "DOWN", INIT: "INIT", ARMED: "ARMED", ACTIVE: "ACTIVE"}
PKEY_SLOTS = 64
COUNTERS = (
    "symbol_error link_downed link_error_recovery local_link_integrity_errors excessive_buffer_overrun_errors "
    "port_rcv_errors port_rcv_remote_physical_errors port_rcv_constraint_errors port_xmit_discards "
    "port_xmit_constraint_errors port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets"
)

# What the fabric says of an InfiniBand port.
PortStatus = namedtuple("PortStatus", "state lid sm_lid pkeys prefix", defaults=(DOWN, 0, 0, (0xFFFF,), 0xFE80 << 48))


class Interface:
    """A network interface on the port with this GUID. One with a `parent` is an IPoIB child."""

    def __init__(self, name, guid, index, mtu=1500, *, up=False, parent=None, pkey=None):
        self.name, self.guid, self.index, self.mtu = name, guid, index, mtu
        self.up, self.parent, self.pkey = up, parent, pkey
        self.mode, self.addresses = "datagram", []


def face(cards, modules, statuses, interfaces=(), hostname="localhost", names=None):
    """`modules` are the loaded kernel modules, `statuses` a PortStatus by port GUID, `names` RDMA names by address."""
    files = {"bus/pci/devices/": ""}
    if "ib_core" in modules:
        files["class/infiniband/"] = ""
    names, smi = device_names(cards) | (names or {}), smi_names(cards)
    for card in cards:
        driver, ports = card.model.driver, card.ports
        for pci in dict.fromkeys(port.pci for port in ports):
            home, own = pci_home(pci), [port for port in ports if port.pci == pci]
            bound = f"{driver}_core" in modules and not card.recovery
            files |= _function(card, pci, bound)
            if bound and driver == "mlx4":
                files |= {f"{home}/mlx4_port{port.number}": mlx4.show(card, port.index) for port in own}
            for port in own if bound else ():
                for interface in (each for each in interfaces if each.guid == port.guid):
                    files |= _interface(card, port, interface, statuses.get(port.guid, PortStatus()))
            if bound and f"{driver}_ib" in modules:
                files |= _device(card, own, names[pci], hostname, statuses, interfaces)
                if pci in smi:
                    files |= _device(card, own, smi[pci], hostname, statuses, interfaces, is_smi=True)
    return files


def device_names(cards):
    names, counts = {}, {"mlx4": 0, "mlx5": 0}
    for card in cards:
        driver = card.model.driver
        for pci in dict.fromkeys(port.pci for port in card.ports):
            names[pci] = f"{driver}_{counts[driver]}"
            counts[driver] += 1
    return names


def smi_names(cards):
    ports = (port for card in cards if card.model.planes for port in card.ports if card.modes[port.index] == "ib")
    return {port.pci: f"smi{number}" for number, port in enumerate(ports)}


def bridge_of(pci):
    return f"0000:00:{int(pci[5:7], 16) % 32:02x}.0"


def pci_home(pci):
    return f"devices/pci0000:00/{bridge_of(pci)}/{pci}"


def _function(card, pci, bound):
    model, home = card.model, pci_home(pci)
    speed, width = model.pcie
    kind = 0x028000 if model.driver == "mlx4" and "ib" in model.protocols else 0x020000
    if model.driver == "mlx5" and card.link_types[int(pci[-1])] == "ib":
        kind = 0x020700
    attributes = {
        "vendor": "0x15b3",
        "device": f"{RECOVERY_IDS[model.device_id] if card.recovery else model.device_id:#06x}",
        "subsystem_vendor": "0x15b3",
        "subsystem_device": "0x0007",
        "class": f"{0x058000 if card.recovery else kind:#08x}",
        "numa_node": 0,
        "current_link_speed": f"{speed} GT/s PCIe",
        "max_link_speed": f"{speed} GT/s PCIe",
        "current_link_width": width,
        "max_link_width": width,
        "uevent": f"DRIVER={model.driver}_core\n" * bound + f"PCI_SLOT_NAME={pci}",
    }
    if model.driver == "mlx5":
        attributes["vpd"] = _vpd(model, pci)
    files = _below(home, attributes) | {f"bus/pci/devices/{pci}": Link(home)}
    if bound:
        driver = f"bus/pci/drivers/{model.driver}_core"
        files |= {f"{driver}/{pci}": Link(home), f"{home}/driver": Link(driver)}
    return files


def _vpd(model, pci):
    """Binary, as the real one is. Only two of the four functions that manage NVSwitches have the mark."""
    mark = ":SMDL=SW_MNG" if model.manages_nvswitches and pci[-1] in "23" else ""
    name = "Nvidia ConnectX-7 mezz internal for Nvidia Umbriel system" if model.manages_nvswitches else model.chip
    fields = {"PN": model.part, "SN": "MT2400X00001", "VA": f"MLX:MN=MLNX:CSKU=V2:UUID=V3:PCI=V0{mark}", "RV": "\0"}
    return f"\x82\0{name}\x90\0" + "".join(f"{key}{chr(len(text))}{text}" for key, text in fields.items()) + "x"


def _device(card, ports, name, hostname, statuses, interfaces, is_smi=False):
    model, pci = card.model, ports[0].pci
    home, is_mlx4 = f"{pci_home(pci)}/infiniband/{name}", model.driver == "mlx4"
    attributes = {
        "device": Link(pci_home(pci)),
        "fw_ver": card.running,
        "board_id": card.running_psid,
        "hca_type": f"MT{model.device_id}",
        "hw_rev": "1" if is_mlx4 else "0x0",
        "node_guid": _grouped(card.guid if is_mlx4 else ports[0].guid, 8, 2),
        "sys_image_guid": _grouped(card.guid + 3 * is_mlx4, 8, 2),
        "node_type": "1: CA",
        "node_desc": f"{hostname} {name}",
    }
    for port in ports:
        if card.modes[port.index] == "ib":
            own = _infiniband_port(card, port, statuses.get(port.guid, PortStatus()))
        else:
            own = _ethernet_port(card, port, next((each for each in interfaces if each.guid == port.guid), None))
        counters = _below("counters", dict.fromkeys(COUNTERS.split(), 0))
        for number, files in _numbered(card, port, own, is_smi).items():
            attributes |= _below(f"ports/{number}", {"lid_mask_count": 0, "sm_sl": 0, **counters, **files})
    return _below(home, attributes) | {f"class/infiniband/{name}": Link(home)}


def _numbered(card, port, files, is_smi):
    """The ports that a device shows for one connector, as Linux 6.12's mlx5_ib makes them."""
    model, is_infiniband = card.model, card.modes[port.index] == "ib"
    if model.planes and is_infiniband:
        # Only the vendor's stack has has_smi. The parent is "SM disabled", and the SMI device has no CM.
        files = {name: value for name, value in files.items() if name != "has_smi"}
        if is_smi:
            return dict.fromkeys(range(1, model.planes + 1), files | {"cap_mask": "0xa750e848"})
        return {port.number: files | {"cap_mask": "0xa751ec48"}}
    if model.representors and not is_infiniband:
        uplink = {name: value for name, value in files.items() if not name.startswith("gid")} | {
            "cap_mask": "0x00000000"
        }
        idle = uplink | {"phys_state": "3: Disabled", "state": "1: DOWN"}
        return dict.fromkeys(range(1, model.representors + 1), idle) | {model.representors + 1: uplink}
    return {port.number: files}


def _infiniband_port(card, port, status):
    pkeys, linked = status.pkeys + (0,) * (PKEY_SLOTS - len(status.pkeys)), status.state != DOWN
    return {
        "link_layer": "InfiniBand",
        "cap_mask": "0x2651e848",
        "has_smi": 1,
        "rate": card.rate or card.model.ib_rate if linked else "10 Gb/sec (4X SDR)",
        "lid": hex(status.lid or 0xFFFF * (card.model.driver == "mlx5")),
        "sm_lid": hex(status.sm_lid),
        **_gids([(status.prefix << 64 | port.guid, "IB/RoCE v1")]),
        **{f"pkeys/{slot}": f"{pkey:#06x}" for slot, pkey in enumerate(pkeys)},
        "phys_state": "5: LinkUp" if linked else "2: Polling",
        "state": f"{status.state}: {STATES[status.state]}",  # last, so that who sees ACTIVE sees the rest
    }


def _ethernet_port(card, port, interface):
    linked, mac = interface is not None and interface.up and card.has_link(port), mac_of(port.guid)
    gids = [0xFE80 << 112 | (mac >> 24 ^ 0x020000) << 40 | 0xFFFE << 24 | mac & 0xFFFFFF]
    for address in (each for each in (interface.addresses if interface else ()) if ":" not in each):
        gids.append(0xFFFF << 32 | int.from_bytes(bytes(map(int, address.partition("/")[0].split("."))), "big"))
    versions = ["IB/RoCE v1"] + ["RoCE v2"] * (card.model.driver == "mlx5")
    return {
        "link_layer": "Ethernet",
        "cap_mask": "0x00010000",
        "has_smi": 0,
        "rate": card.rate or card.model.eth_rate if linked else "40 Gb/sec (4X QDR)",
        "lid": "0x0",
        "sm_lid": "0x0",
        **_gids([(gid, version) for gid in gids for version in versions], interface),
        "pkeys/0": "0xffff",
        "phys_state": "5: LinkUp" if linked else "3: Disabled",
        "state": "4: ACTIVE" if linked else "1: DOWN",
    }


def _gids(entries, interface=None):
    """An empty slot reads as zeros. Its attributes cannot be read, which a missing file stands for."""
    files = {f"gids/{slot}": _grouped(0, 16, 2) for slot in range(8)}
    for slot, (gid, version) in enumerate(entries):
        files |= {f"gids/{slot}": _grouped(gid, 16, 2), f"gid_attrs/types/{slot}": version}
        if interface:
            files[f"gid_attrs/ndevs/{slot}"] = interface.name
    return files


def _interface(card, port, interface, status):
    home, carrier = f"{pci_home(port.pci)}/net/{interface.name}", interface.up and card.has_link(port)
    attributes = {"type": 1, "address": _grouped(mac_of(port.guid), 6, 1)}
    if card.modes[port.index] == "ib":
        pkey = (interface.pkey or status.pkeys[0]) | 0x8000
        carrier = carrier and status.state == ACTIVE and pkey in [each | 0x8000 for each in status.pkeys]
        # The first bit offers connected mode, which the enhanced IPoIB of mlx5 lacks.
        offer = (card.model.driver == "mlx4") << 159
        address = _grouped(offer | interface.index << 128 | status.prefix << 64 | port.guid, 20, 1)
        attributes = {"type": 32, "address": address, "mode": interface.mode, "pkey": f"{pkey:#06x}"}
    attributes |= {
        "device": Link(pci_home(port.pci)),
        "dev_port": port.number - 1,
        "ifindex": interface.index,
        "iflink": (interface.parent or interface).index,
        "mtu": interface.mtu,
        "flags": "0x1003" if interface.up else "0x1002",
        "carrier": int(carrier),
        "operstate": "up" if carrier else "down",
    }
    if interface.parent:
        attributes["parent"] = interface.parent.name
    return _below(home, attributes) | {f"class/net/{interface.name}": Link(home)}


def _below(folder, attributes):
    return {f"{folder}/{name}": value for name, value in attributes.items()}


def _grouped(number, size, group):
    return number.to_bytes(size, "big").hex(":", group)
