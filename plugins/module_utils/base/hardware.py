"""The cards that Linkup knows, by PCI id, and the driver that each needs."""

import re
from typing import Dict, NamedTuple, Optional, Tuple

from .finding import InvalidValue

MELLANOX = "15b3"
CONNECTX_7 = f"{MELLANOX}:1021"

PHYSICAL = "physical"
VIRTUAL = "virtual"
RECOVERY = "recovery"


class Family(NamedTuple):
    modules: Tuple[str, ...]
    provider: str


FAMILIES = {
    "mlx5": Family(("mlx5_core", "mlx5_ib"), "mlx5"),
    "mlx4": Family(("mlx4_core", "mlx4_en", "mlx4_ib"), "mlx4"),
    "mthca": Family(("ib_mthca",), "mthca"),
    "qib": Family(("ib_qib",), "ipathverbs"),
    "hfi1": Family(("hfi1",), "hfi1verbs"),
}


class Model(NamedTuple):
    name: str
    family: str
    kind: str


# Vendors, model, family, then the device ids of the card, of its virtual functions, and of the card in flash recovery.
# Mellanox's bridges, switches and management functions are left out on purpose: no tool may be aimed at them.
# The one that manages an HGX board's NVSwitches has a ConnectX-7's id, so evidence/scopes.py tells it apart.
_TABLE = (
    ("15b3 1867", "InfiniHost", "mthca", "5a44", "", "5a45"),
    ("15b3 1867", "InfiniHost III Ex", "mthca", "6278 6282", "", "6279"),
    ("15b3 1867", "InfiniHost III Lx", "mthca", "5e8c 6274", "", "5e8d"),
    ("15b3", "ConnectX-2", "mlx4", "6340 634a 6354 6732 673c 6746", "1002", "0191"),
    ("15b3", "ConnectX-2 EN", "mlx4", "6368 6372 6750 675a 6764 676e", "", ""),
    ("15b3", "ConnectX-3", "mlx4", "1003", "1004", "01f6"),
    ("15b3", "ConnectX-3 Pro", "mlx4", "1007", "", "01f8"),
    ("15b3", "Connect-IB", "mlx5", "1011", "1012", "01ff"),
    ("15b3", "ConnectX-4", "mlx5", "1013", "1014", "0209"),
    ("15b3", "ConnectX-4 Lx", "mlx5", "1015", "1016", "020b"),
    ("15b3", "ConnectX-5", "mlx5", "1017", "1018", "020d"),
    ("15b3", "ConnectX-5 Ex", "mlx5", "1019", "101a", ""),
    ("15b3", "ConnectX-6", "mlx5", "101b", "101c", "020f 0210"),
    ("15b3", "ConnectX-6 Dx", "mlx5", "101d", "", "0212 0213"),
    ("15b3", "ConnectX-6 Lx", "mlx5", "101f", "", "0216 0217"),
    ("15b3", "ConnectX VF", "mlx5", "", "101e", ""),
    ("15b3", "ConnectX-7", "mlx5", "1021", "", "0218 0219"),
    ("15b3", "ConnectX-8", "mlx5", "1023", "", "021e 021f"),
    ("15b3", "ConnectX-9", "mlx5", "1025", "", ""),
    ("15b3", "ConnectX-10", "mlx5", "1027 2101", "", ""),
    ("15b3", "BlueField", "mlx5", "a2d2", "a2d3", "0211"),
    ("15b3", "BlueField-2", "mlx5", "a2d6", "", "0214 0215"),
    ("15b3", "BlueField-3", "mlx5", "a2dc", "", "021c 021d"),
    ("15b3", "BlueField-4", "mlx5", "a2df", "", "0220 0221"),
    ("1fc1", "InfiniPath", "qib", "0010", "", ""),
    ("1077", "TrueScale", "qib", "7220 7322", "", ""),
    ("8086", "Omni-Path", "hfi1", "24f0 24f1", "", ""),
)

MODELS: Dict[str, Model] = {
    f"{vendor}:{device}": Model(name, family, kind)
    for vendors, name, family, *ids in _TABLE
    for vendor in vendors.split()
    for kind, devices in zip((PHYSICAL, VIRTUAL, RECOVERY), ids)
    for device in devices.split()
}


def pci_id(vendor: Optional[str], device: Optional[str]) -> Optional[str]:
    """15b3:101b, from sysfs' 0x15b3 and 0x101b."""
    return f"{vendor[2:]}:{device[2:]}" if vendor and device else None


def parse_model(value: object) -> str:
    """The model's name as the table spells it, from connectx6, CX-6 and the like."""
    names = {_squeezed(model.name): model.name for model in MODELS.values()}
    name = names.get(_squeezed(str(value)))
    if name is None:
        raise InvalidValue(f"{value!r} is not a model that Linkup knows; write one of {', '.join(names.values())}")
    return name


def model_named(name: str) -> Tuple[str, Model]:
    """A PCI id of the model that parse_model named, and its entry."""
    return next((identity, model) for identity, model in MODELS.items() if model.name == name)


def _squeezed(name: str) -> str:
    return re.sub("^cx", "connectx", re.sub("[^a-z0-9]", "", name.lower()))
