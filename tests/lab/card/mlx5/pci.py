"""The files of sysfs that the tools write to. /sys is read-only, so they are links to plain files in /run/lab/pci."""

import struct

from ..face import bridge_of, pci_home
from ..tree import Link

FOLDER = "/run/lab/pci"
INTEL, ROOT_PORT, BRIDGE_CLASS = 0x8086, 0x2030, 0x060400
EXPRESS, VSEC = 0x60, 0xC0
NO_RESOURCES = "\n".join(["0x0 0x0 0x0"] * 7)


def create(folder, cards):
    """`folder` is what the host sees as FOLDER."""
    folder.mkdir()
    for name in ("bind", "unbind"):
        (folder / name).touch()
    for card in cards:
        if card.model.driver == "mlx4":
            (folder / f"{card.pci}.mlx4").touch()  # for launcher.sh
            continue
        bridge_config(folder, card).write_bytes(_config(INTEL, ROOT_PORT, BRIDGE_CLASS))
        for port in card.ports:
            (folder / f"{port.pci}.config").write_bytes(_config(0x15B3, card.model.device_id, 0x020700))
            (folder / f"{port.pci}.sriov_numvfs").write_text("0\n")


def bridge_config(folder, card):
    return folder / f"{bridge_of(card.pci)}.config"


def entries(cards, modules):
    """For `Tree.draw`, beside those of `face`."""
    files = {}
    for card in (card for card in cards if card.model.driver == "mlx5"):
        bridge, home = bridge_of(card.pci), pci_home(card.pci).rpartition("/")[0]
        identity = {"vendor": f"{INTEL:#06x}", "device": f"{ROOT_PORT:#06x}", "class": f"{BRIDGE_CLASS:#08x}"}
        own = {**identity, "irq": 0, "resource": NO_RESOURCES, "config": Link(f"{FOLDER}/{bridge}.config")}
        files |= {f"{home}/{name}": value for name, value in own.items()} | {f"bus/pci/devices/{bridge}": Link(home)}
        for port in card.ports:
            for name in ("config", "sriov_numvfs"):
                files[f"{pci_home(port.pci)}/{name}"] = Link(f"{FOLDER}/{port.pci}.{name}")
    if "mlx5_core" in modules:
        files |= {f"bus/pci/drivers/mlx5_core/{name}": Link(f"{FOLDER}/{name}") for name in ("bind", "unbind")}
    return files


def _config(vendor, device, kind):
    is_bridge, space = kind == BRIDGE_CLASS, bytearray(4096)
    struct.pack_into("<HH2xHI2xB", space, 0, vendor, device, 0x10, kind << 8, is_bridge)  # 0x10: it has capabilities
    space[0x34] = EXPRESS
    space[EXPRESS : EXPRESS + 3] = (0x10, 0, 0x42) if is_bridge else (0x10, VSEC, 0x02)
    space[VSEC : VSEC + 3] = 0x09, 0, 0x18
    return space
