"""Asks the fabric whether a subnet manager would be left if these ports went down."""

import re
from typing import Optional, Sequence

from ..commands import NOT_FOUND, Output, run
from ..survey.ports import Port


def holds_master(port: Port) -> bool:
    """By the port's own account, which goes stale when a manager dies."""
    return port.is_infiniband and port.is_active and bool(port.lid) and port.lid == port.sm_lid


def last_manager(going_down: Sequence[Port]) -> Optional[Port]:
    """The port of a master that has no live standby anywhere else."""
    lids = {port.lid for port in going_down}
    for port in filter(holds_master, going_down):
        master = _ask(port, "sminfo")
        if not _is_alive(master) and master.status != NOT_FOUND:
            continue
        # The master's list keeps a standby that has died, so each one is asked itself.
        listed = re.findall(r"EndPortLid\.*([0-9]+)", _ask(port, "saquery", "-s").stdout)
        if not any(_is_alive(_ask(port, "sminfo", lid)) for lid in listed if int(lid) not in lids):
            return port
    return None


def _ask(port: Port, program: str, *arguments: str) -> Output:
    return run([program, "-C", port.device, "-P", str(port.port), *arguments])


def _is_alive(sminfo: Output) -> bool:
    return bool(re.search("SMINFO_(MASTER|STANDBY)", sminfo.stdout))
