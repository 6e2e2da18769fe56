"""Asks an mlx5 card whether anybody is updating it: a program on any of its hosts, the kernel's devlink, or the BMC.

The answer is in its MCC register, which mstreg and MFT's mlxreg read with no side effect.
"""

import re
from typing import Optional

from ..base.commands import Output

PROGRAMS = ("mstreg", "mlxreg")
ARGUMENTS = ("--reg_id", "0x9062", "--reg_len", "0x20", "--get")
# The last digit of the fourth word is control_state, and 0 is idle.
BUSY = "0x0000000c [|] 0x[0-9a-f]{7}[1-9a-f]"
IDLE = "0x0000000c [|] 0x[0-9a-f]{7}0"


def is_busy(output: Optional[Output]) -> bool:
    return output is not None and re.search(BUSY, output.stdout) is not None


def is_idle(output: Optional[Output]) -> bool:
    """False also if the tool is missing or has failed."""
    return output is not None and re.search(IDLE, output.stdout) is not None
