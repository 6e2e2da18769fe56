"""mstfwreset in a guest, after small_utils/mstfwreset.py. It refuses an mlx4 card."""

import os

from .tools import Refusal

VALUED = ["d device", "l level", "sync"]
FLAGS = ["y yes"]
ERROR_STATUS = 1
OFFERS = """
Reset-levels:
0: Driver, PCI link, network link will remain up ("live-Patch")  -Not Supported
3: Driver restart and PCI reset                                  -Supported     (default)
4: Warm Reboot                                                   -Supported

Reset-types (relevant only for reset-levels 3,4):
0: Full chip reset                                               -Supported     (default)
1: Phy-less reset (keep network port active during reset)        -Not Supported
2: NIC only reset (for SoC devices)                              -Not Supported

Reset-sync (relevant only for reset-level 3):
0: Tool is the owner                                             -Supported     (default)
1: Driver is the owner                                           -Supported
"""


def run(call):
    card = call.card
    if card is None or os.geteuid():
        raise Refusal(f"-E- Failed to open device ({call.device}).")
    if card.model.driver == "mlx4" or card.recovery:
        raise Refusal(f"-E- Unsupported Device: {call.device} ({card.model.chip}).")
    if call.words == ["query"]:
        print(OFFERS)
    elif call.words == ["reset"] and call.options.get("l") == "3":
        _reset(call, by_driver=call.options.get("sync") == "1")
    else:
        raise Refusal("-E- The lab emulates only query, and reset with --level 3.")


def _reset(call, by_driver):
    print(f"\nRequested reset level for device, {call.device}:\n\n3: Driver restart and PCI reset")
    if not call.ask("Continue with reset?[y/N] "):
        raise Refusal("-E- Aborted by user.")
    call.card.record("reset", by="driver" if by_driver else "tool")
    call.card.restart("reset")
    call.tell_kernel("reset")
    for stage in (
        "Sending Reset Command To Fw",
        *("Stopping Driver", "Resetting PCI", "Starting Driver") * (not by_driver),
    ):
        print(f"-I- {stage:40}-Done")
    print("-I- FW was loaded successfully.")
