"""Tells why a firmware tool failed, and what to do about it."""

import re
from typing import NamedTuple, Optional

from ..base.commands import Output
from ..base.finding import Finding
from .cards import Card
from .flint import last_error

LOCKDOWN = "lockdown"
NOT_ROOT = "not-root"
LOCKED = "locked"
NO_IMAGE = "no-image"
UNSUPPORTED = "unsupported"
NOT_FAILSAFE = "not-failsafe"
ALREADY_STAGED = "already-staged"
# The flash cannot be read directly, and nothing shows that the firmware may be asked.
UPDATE_UNKNOWN = "update-unknown"
OTHER = "other"

SEMAPHORE_HELD = "Can not obtain Flash semaphore|Failed to lock flash semaphore|ME_ICMD_STATUS_SEMAPHORE_TO"

# The first that matches decides. Lockdown comes first, since it speaks of a semaphore that nobody holds.
_MESSAGES = (
    (LOCKDOWN, "write counter to semaphore|Failed to identify the device|UEFI Secure Boot"),
    (LOCKED, SEMAPHORE_HELD),
    (NOT_ROOT, "Permission denied"),
    (NO_IMAGE, "No valid image found|Livefish|Can not extract GUIDs"),
    (UNSUPPORTED, "Unsupported device|UNSUPPORTED_DEVICE|Operation not supported|supported_hw_id"),
    (NOT_FAILSAFE, r"Failsafe burn failed|not (be )?failsafe[^?]*\? \(y/n\) \[n\] : -E- Aborted"),
    (ALREADY_STAGED, "already updated on flash"),
)
_CANNOT_OPEN = "Cannot open Device|Failed to open"


class ToolError(NamedTuple):
    kind: str
    text: str


def read_tool_error(output: Output, locked_down: Optional[bool] = None) -> ToolError:
    """`locked_down` is the kernel's own state, which counts for more than the tools' vague messages."""
    kinds = (kind for kind, pattern in _MESSAGES if re.search(pattern, output.text, re.IGNORECASE | re.DOTALL))
    kind = next(kinds, OTHER)
    if locked_down and kind in (OTHER, NOT_ROOT) and re.search(_CANNOT_OPEN, output.text):
        kind = LOCKDOWN
    elif locked_down is False and kind == LOCKDOWN:
        kind = OTHER
    return ToolError(kind, last_error(output))


def missing(tool: str, subject: str) -> Finding:
    fix = "install the mstflint package, or NVIDIA's MFT"
    return Finding("fw-tool-missing", subject, f"{tool} is not installed", f"an answer from {tool}", fix)


def as_finding(error: Optional[ToolError], card: Card, tool: str) -> Finding:
    """Why `tool` gave no answer for this card. No error at all means that the tool is not there."""
    wanted = f"an answer from {tool}"
    if error is None:
        return missing(tool, card.pci)
    seen = f"{tool} says: {error.text}"
    if error.kind == LOCKDOWN:
        seen = f"the kernel is locked down, as under Secure Boot, and {seen}"
        fix = "turn Secure Boot off for this work, or load a signed mstflint_access or MFT kernel module"
        return Finding("kernel-lockdown", card.pci, seen, wanted, fix)
    if error.kind == LOCKED:
        fix = (
            f"wait for the program or BMC that has it; only if there is none: mstflint -d {card.pci} --clear_semaphore"
        )
        return Finding("flash-locked", card.pci, "another program holds the card's flash lock", wanted, fix)
    if error.kind == UPDATE_UNKNOWN:
        fix = (
            "if the card has secure firmware, install an mstflint with a working mstreg, or NVIDIA's MFT: without it, "
            f"a query could cancel another program's update. Otherwise fix the error of {tool} -d {card.pci} "
            "--no_fw_ctrl query"
        )
        return Finding("fw-tool-failed", card.pci, seen, wanted, fix)
    if error.kind == UNSUPPORTED and card.family == "mlx5":
        fix = f"install a newer mstflint or MFT, one that knows the {card.model}"
        return Finding("fw-tool-outdated", card.pci, seen, wanted, fix)
    if error.kind == UNSUPPORTED:
        fix = f"install an older mstflint or MFT, one that still knows the {card.model}"
        return Finding("fw-tool-unsupported", card.pci, seen, wanted, fix)
    fix = "run as root, with become: true" if error.kind == NOT_ROOT else f"fix the error of {tool} -d {card.pci} query"
    return Finding("fw-tool-failed", card.pci, seen, wanted, fix)
