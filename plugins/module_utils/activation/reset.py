"""Resets a card with mstfwreset or MFT's mlxfwreset."""

import re
from typing import Dict, List, Optional

from ..commands import Output, find_program, run
from ..files import read_text
from ..firmware import journal
from ..firmware.host import run_to_the_end
from ..hardware import MELLANOX
from ..survey.scopes import PCI

PROGRAMS = ("mstfwreset", "mlxfwreset")
# Restarts the driver and resets the PCI function. Left to choose, the tool may take level 4, which reboots the host.
LEVEL = 3
BY_TOOL = 0
BY_DRIVER = 1
LINK_DISABLE = 0


def read_offers(text: str) -> Dict[str, List[int]]:
    """The supported numbers of each block: levels, types, sync and, from 4.31 on, request (the method)."""
    blocks = re.split(r"(?m)^Reset[- ](\w+).*$", text)
    return {
        title: [int(number) for number in re.findall(r"(?m)^([0-9]+):.*-Supported\b", rows)]
        for title, rows in zip(blocks[1::2], blocks[2::2])
    }


def reset_command(pci: str, locked_down: Optional[bool]) -> Optional[List[str]]:
    """None if the card cannot be reset without a reboot."""
    program = find_program(*PROGRAMS)
    if program is None or _holds_pcie_switch(pci):
        return None
    offers = read_offers(run([program, "-d", pci, "query"], timeout=180).stdout)
    # Old releases have no sync block. Under lockdown the tool may not write to PCI, but the driver may.
    owners = [owner for owner in offers.get("sync", [BY_TOOL]) if owner != BY_TOOL or not locked_down]
    if LEVEL not in offers.get("levels", []) or not {BY_TOOL, BY_DRIVER}.intersection(owners):
        return None
    if LINK_DISABLE not in offers.get("request", [LINK_DISABLE]):
        return None
    # Left to choose, a new tool may take a hot reset, which also restarts every device behind the card's PCIe switch.
    sync = ["--sync", str(BY_TOOL if BY_TOOL in owners else BY_DRIVER)] if "sync" in offers else []
    method = ["--method", str(LINK_DISABLE)] if "request" in offers else []
    return [program, "-d", pci, "--level", str(LEVEL), *sync, *method, "-y", "reset"]


def _holds_pcie_switch(pci: str) -> bool:
    """GPUs or disks may hang off such a chip and go down with it. mstfwreset 4.25 and older do not look for that."""
    vendor_of_bridge = read_text(f"{PCI}/{pci}/../vendor") or ""
    return vendor_of_bridge.strip() == f"0x{MELLANOX}"


def returns_early(command: List[str]) -> bool:
    """Where the driver carries the reset out, mstfwreset 4.21 only asks for it."""
    return ("--sync", str(BY_DRIVER)) in zip(command, command[1:])


def reset(pci: str, command: List[str], lock: int) -> Output:
    return run_to_the_end(command, log=journal.path_of(pci, "reset.log"), lock=lock)
