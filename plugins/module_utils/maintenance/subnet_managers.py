"""Protects and restarts the subnet managers on ports that go down."""

import contextlib
import re
from typing import Iterator, List, Optional, Sequence

from ..base.commands import NOT_FOUND, Output, run
from ..base.operations import Change
from ..base.outcome import Outcome
from ..devices.ports import Port
from .users import process_name, processes

RESTART_OPENSM = "restart-opensm"


def holds_master(port: Port) -> bool:
    """Whether the port says that it runs the master SM. That goes stale when the SM dies."""
    return port.is_infiniband and port.is_active and bool(port.lid) and port.lid == port.sm_lid


def last_manager(going_down: Sequence[Port]) -> Optional[Port]:
    """The port of a master that has no live standby anywhere else."""
    lids = {port.lid for port in going_down}
    for port in filter(holds_master, going_down):
        # sminfo also gets no answer from an SM that is busy or wants a key, so its silence alone is no proof.
        master = _ask(port, "sminfo")
        if not _is_alive(master) and master.status != NOT_FOUND and not _opensm_runs():
            continue
        # The master's list keeps a standby that has died, so each one is asked itself.
        listed = re.findall(r"EndPortLid\.*([0-9]+)", _ask(port, "saquery", "-s").stdout)
        if not any(_is_alive(_ask(port, "sminfo", lid)) for lid in listed if int(lid) not in lids):
            return port
    return None


@contextlib.contextmanager
def opensm_restarted(going_down: Sequence[Port], outcome: Outcome) -> Iterator[None]:
    """Restarts opensm afterwards. It keeps running when its device is removed, and never finds the new one."""
    units = [] if outcome.check_mode else _units_on(going_down)
    try:
        yield
    finally:
        # Whether this worked shows in the ports, which must become ACTIVE again.
        if units and run(["systemctl", "restart", *units], timeout=200).ok:
            outcome.changed(Change(RESTART_OPENSM, " ".join(units), f"restart {', '.join(units)}"))


def _units_on(ports: Sequence[Port]) -> List[str]:
    linked = [port for port in ports if port.is_infiniband and port.is_active]
    if not linked or not _opensm_runs():
        return []
    guids = [port.guid for port in linked if port.guid and _is_alive(_ask(port, "sminfo", "-D", "0"))]
    if not guids:
        return []
    listing = run(["systemctl", "list-units", "--plain", "--no-legend", "--state=active", "opensm*"])
    active = re.findall(r"opensm\S*\.service", listing.stdout)
    # Debian has a unit for each port; elsewhere one unit holds them all.
    own = [unit for unit in active if any(guid[2:] in unit for guid in guids)]
    return own or [unit for unit in active if "@" not in unit]


def _opensm_runs() -> bool:
    return any(process_name(process) == "opensm" for process in processes())


def _ask(port: Port, program: str, *arguments: str) -> Output:
    return run([program, "-C", port.device, "-P", str(port.port), *arguments])


def _is_alive(sminfo: Output) -> bool:
    return bool(re.search("SMINFO_(MASTER|STANDBY)", sminfo.stdout))
