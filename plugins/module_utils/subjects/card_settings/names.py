"""What Linkup knows of settings by their names, since mstconfig does not print it."""

import re
from typing import NamedTuple, Optional

from ...devices.mstconfig import is_per_function, on_function

# More than this may need more address space than the BIOS gives the card.
SAFE_VF_COUNT = 32

_RISKS = (
    (
        "cut the host off the network",
        "LINK_TYPE|PHY_(AUTO_NEG|FEC_OVERRIDE|RATE_MASK.*)|NUM_OF_PF|HIDE_PORT2_PF|NETWORK_PORTS_NUMBER|ROCE_CONTROL"
        "|MODULE_SPLIT.*|SPLIT_.*|NUM_OF_PLANES|FPP_EN|HOST_CHAINING_MODE|MULTI_PORT_VHCA_EN|MANAGEMENT_PF_MODE",
    ),
    (
        "stop the host's boot for lack of address space",
        ".*_LOG_BAR_SIZE|PF_BAR2_.*|PF_SF_BAR_SIZE|NON_PREFETCHABLE_PF_BAR",
    ),
    ("stop a boot from the network", "EXP_ROM_.*|LEGACY_BOOT_PROTOCOL|BOOT_VLAN.*|BOOT_PKEY|IP_VER"),
    ("take the card off the bus, or its fallback away", "PCI_BUS[0-9]+_.*|PCI_SW_LANES_.*|SAFE_MODE_.*|PF_DEVICE_ID.*"),
    ("move control of the card between the host and its Arm side", "INTERNAL_CPU_.*|ECPF_.*|.*_EMU(LATION)?_.*"),
    ("take the card from this host or another", "PORT_OWNER|PCI_DOWNSTREAM_PORT_OWNER|HOST_PRIV_LEVEL"),
    ("overload the slot", "DISABLE_SLOT_POWER_LIMITER|MODULE_MAX_POWER_OVERRIDE"),
)
# Settings that mstconfig hides until another one is on or, for the last, off.
_GATES = (
    ("ADVANCED_PCI_SETTINGS", "MAX_ACC_OUT_READ|FORCE_ETH_PCI_SUBCLASS|IBM_CAPI_EN"),
    ("ADVANCED_POWER_SETTINGS", "DISABLE_SLOT_POWER_LIMITER"),
    ("INTERNAL_CPU_MODEL", "INTERNAL_CPU_(PAGE_SUPPLIER|ESWITCH_.+|IB_VPORT0|OFFLOAD_ENGINE)|PF_NUM_SAT_PF"),
    ("IP_OVER_VXLAN_EN", "IP_OVER_VXLAN_PORT"),
    ("PHY_RATE_MASK_OVERRIDE", "PHY_RATE_MASK"),
    ("PF_NUM_OF_VF_VALID", "PF_NUM_OF_VF"),
    ("BOOT_DBG_LOG", "BOOT_DBG_LOG_.+"),
    ("UEFI_LOGS", "UEFI_DEBUG_LOG_.+|UEFI_LOG_(MIN_SEVERITY|VERBOSE)"),
    ("SAFE_MODE_ENABLE", "SAFE_MODE_THRESHOLD"),
    ("ROCE_CC_LEGACY_DCQCN", "USER_PROGRAMMABLE_CC|ROCE_CC_STEERING_EXT"),
)
HIDDEN_NAMES = [
    name for _, hidden in _GATES for name in hidden.split("|") if re.fullmatch("[A-Z_]+", name) and "(" not in hidden
]


class Name(NamedTuple):
    """The parts of a name such as KEEP_IB_LINK_UP_P1, MODULE_SPLIT[2] or ROCE_CONTROL@1."""

    base: str
    port: str
    element: str
    function: int

    @property
    def for_the_tool(self) -> str:
        return self.base + self.port + self.element


class Gate(NamedTuple):
    """The setting that reveals another."""

    name: str
    opens_when_on: bool

    def is_open_at(self, number: Optional[int]) -> bool:
        return bool(number) == self.opens_when_on


def split(name: str) -> Name:
    match = re.fullmatch(r"(.*?)(_P[0-9])?(\[[0-9]+\])?(?:@([0-7]))?", name, re.DOTALL)
    assert match
    return Name(match.group(1), match.group(2) or "", match.group(3) or "", int(match.group(4) or 0))


def gate_of(name: str) -> Optional[Gate]:
    base, port, _, function = split(name)
    gate = next((gate for gate, hidden in _GATES if re.fullmatch(hidden, base)), None)
    if gate is None:
        return None
    return Gate(on_function(gate + port, function if is_per_function(gate) else 0), gate != _GATES[-1][0])


def gate_name(name: str) -> Optional[str]:
    gate = gate_of(name)
    return gate.name if gate else None


def risk_of(name: str, number: Optional[int]) -> Optional[str]:
    """What a change of the setting to this number can do to the host."""
    base = split(name).base
    if base in ("NUM_OF_VFS", "PF_NUM_OF_VF"):
        return _RISKS[1][0] if (number or 0) > SAFE_VF_COUNT else None
    if re.fullmatch("KEEP_.*LINK_UP.*", base):
        return None if number else "cut off a BMC that shares the port"
    return next((risk for risk, names in _RISKS if re.fullmatch(names, base)), None)
