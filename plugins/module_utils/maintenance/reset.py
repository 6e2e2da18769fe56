"""Resets a card with mstfwreset or MFT's mlxfwreset."""

import re
from typing import Dict, List, Optional

from ..base.commands import Output, find_program, run
from ..base.files import read_text
from ..base.finding import Finding
from ..base.hardware import MELLANOX
from ..devices.cards import Card
from ..evidence.scopes import PCI
from . import journal, vfs
from .host import run_to_the_end
from .users import process_name, processes

PROGRAMS = ("mstfwreset", "mlxfwreset")
# Restarts the driver and resets the PCI function. Left to choose, the tool may take level 4, which reboots the host.
LEVEL = 3
BY_TOOL = 0
BY_DRIVER = 1
LINK_DISABLE = 0
_OR_REBOOT = "or set rdma_activation: reboot"

# The command lines that would reset a card, by who carries the reset out.
Commands = Dict[int, List[str]]


def read_offers(text: str) -> Dict[str, List[int]]:
    """The supported numbers of each block: levels, types, sync and, from 4.31 on, request (the method)."""
    blocks = re.split(r"(?m)^Reset[- ](\w+).*$", text)
    return {
        title: [int(number) for number in re.findall(r"(?m)^([0-9]+):.*-Supported\b", rows)]
        for title, rows in zip(blocks[1::2], blocks[2::2])
    }


def reset_commands(pci: str, locked_down: Optional[bool]) -> Commands:
    """Empty if the card cannot be reset without a reboot."""
    program = find_program(*PROGRAMS)
    if program is None or _holds_pcie_switch(pci):
        return {}
    offers = read_offers(run([program, "-d", pci, "query"], timeout=180).stdout)
    if LEVEL not in offers.get("levels", []) or LINK_DISABLE not in offers.get("request", [LINK_DISABLE]):
        return {}
    # Left to choose, a new tool may take a hot reset, which also restarts every device behind the card's PCIe switch.
    method = ["--method", str(LINK_DISABLE)] if "request" in offers else []
    commands = {}
    # Old releases have no sync block. Under lockdown the tool may not write to PCI, but the driver may.
    for owner in (BY_DRIVER,) if locked_down else (BY_TOOL, BY_DRIVER):
        if owner in offers.get("sync", [BY_TOOL]):
            sync = ["--sync", str(owner)] if "sync" in offers else []
            commands[owner] = [program, "-d", pci, "--level", str(LEVEL), *sync, *method, "-y", "reset"]
    return commands


def obstacle(card: Card, commands: Commands) -> Optional[Finding]:
    """What on this host, as it is now, rules out all of `commands`."""
    # The tool removes them and never makes them again. The driver refuses to reset a card that has any.
    count = sum(vfs.count_of(pci) for pci in card.functions if not vfs.can_be_made_again(pci))
    if count:
        seen = f"the card has {count} virtual functions, which a reset would remove"
        fix = "let Linkup make them, with vfs in rdma_ports; or remove them in rdma_activation_drain"
        return Finding("reset-card-in-use", card.pci, seen, "no virtual functions", f"{fix}, {_OR_REBOOT}")
    return None if BY_DRIVER in commands else _obstacle_to_the_tool(card.pci)


def choose_command(pci: str, commands: Commands) -> List[str]:
    """The tool comes first: it needs no help from the kernel, waits for the card, and sees that it has restarted."""
    by_tool = BY_TOOL in commands and not (BY_DRIVER in commands and _obstacle_to_the_tool(pci))
    return commands[BY_TOOL if by_tool else BY_DRIVER]


def _obstacle_to_the_tool(pci: str) -> Optional[Finding]:
    if find_program("setpci") is None:
        seen = "setpci is not installed, and mstfwreset needs it for this card"
        return Finding("fw-tool-missing", pci, seen, "setpci", "install the pciutils package")
    # The tool runs `pgrep opensm`, which matches a part of a name.
    if any("opensm" in process_name(process) for process in processes()):
        seen = "opensm runs on this host, and mstfwreset then resets no card whose driver cannot take over"
        fix = "stop opensm in rdma_activation_drain and start it in rdma_activation_resume"
        return Finding("reset-card-in-use", pci, seen, "no running opensm", f"{fix}, {_OR_REBOOT}")
    return None


def _holds_pcie_switch(pci: str) -> bool:
    """GPUs or disks may hang off such a chip and go down with it. mstfwreset 4.25 and older do not look for that."""
    vendor_of_bridge = read_text(f"{PCI}/{pci}/../vendor") or ""
    return vendor_of_bridge.strip() == f"0x{MELLANOX}"


def returns_early(command: List[str]) -> bool:
    """Where the driver carries the reset out, mstfwreset 4.21 only asks for it."""
    return ("--sync", str(BY_DRIVER)) in zip(command, command[1:])


def reset(pci: str, command: List[str], lock: int) -> Output:
    return run_to_the_end(command, log=journal.path_of(pci, "reset.log"), lock=lock)
