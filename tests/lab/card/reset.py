"""mstfwreset, after small_utils/mstfwreset.py."""

import os

from .tools import Refusal

VALUED = ["d device", "l level", "t type", "sync"]
FLAGS = ["y yes", "s skip_driver", "skip_fsm_sync"]
ERROR_STATUS = 1
LEVELS = {
    "0": 'Driver, PCI link, network link will remain up ("live-Patch")',
    "3": "Driver restart and PCI reset",
    "4": "Warm Reboot",
}


def run(call):
    card = call.card
    if call.words not in (["q"], ["query"], ["r"], ["reset"]):
        raise Refusal("-E- The lab emulates only query and reset.")
    if card is None or os.geteuid():
        raise Refusal(f"-E- Failed to open device ({call.device}).")
    if card.model.driver == "mlx4" or card.recovery:
        raise Refusal(f"-E- Unsupported Device: {call.device} ({card.model.chip}).")
    offered = ["3", "4"] if card.can_reset else ["4"]
    if call.words[0].startswith("q"):
        _query(offered)
    else:
        _reset(call, call.options.get("l", offered[0]), offered)


def _query(offered):
    _print_block("Reset-levels", LEVELS, offered)
    types = {"0": "Full chip reset", "1": "Phy-less reset (keep network port active during reset)"}
    _print_block("Reset-types (relevant only for reset-levels 3,4)", types, ["0"])
    owners = {"0": "Tool is the owner", "1": "Driver is the owner"}
    _print_block("Reset-sync (relevant only for reset-level 3)", owners, ["0"], "Not supported")


def _print_block(title, rows, offered, missing="Not Supported"):
    print(f"\n{title}:")
    for number, text in rows.items():
        support = "Supported" if number in offered else missing
        print(f"{number}: {text:62}-{support:14}{'(default)' * (number == offered[0])}".rstrip())


def _reset(call, level, offered):
    card = call.card
    if level not in offered:
        raise Refusal(f"-E- Reset-level '{level}' is not supported in the current state of this device.")
    if card.lockdown and level != "4":
        raise Refusal("-E- The tool supports only reset-level 4 on UEFI Secure Boot.")
    print(f"\nThe reset level for device, {call.device} is:\n\n{level}: {LEVELS[level]}")
    if not call.ask("Continue with reset?[y/N] "):
        raise Refusal("-E- Aborted by user.")
    call.step("before-reset", "-E- The fsm register is busy.")
    card.record("reset", level=int(level))
    print(f"-I- {'Sending Reset Command To Fw':40}-Done")
    if level == "4":
        call.tell_kernel("reboot")
        return
    card.restart("reset")
    call.tell_kernel("reset")
    call.step("after-reset", "-E- Failed to start driver! please start driver manually.")
    for stage in ("Stopping Driver", "Resetting PCI", "Starting Driver"):
        print(f"-I- {stage:40}-Done")
    print("-I- FW was loaded successfully.")
