"""Waits until opensm really rules or stands by, and reads the keys back from every port of its fabric."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, Optional, Set

from ..commands import run
from ..finding import WHOLE_HOST, Finding, Refusal
from ..survey.ports import Port
from ..survey.scopes import DEVICES
from . import layouts
from .evidence import MASTER, PROCESSES, STANDBY, Manager
from .keys import ExpectedKeys
from .queries import Fabric

PAUSE_SECONDS = 0.1
# A launcher needs a moment to start its opensm.
LAUNCH_SECONDS = 3
QUERIES_AT_ONCE = 4
LOG_TAIL_BYTES = 8192
PORTS_QUOTED = 3
NO_LID = "has no LID"


def await_role(fabric: Fabric, priority: int, timeout: float) -> Manager:
    """The unit says nothing: it stays active, and opensm exits with status 0, when the bind fails."""
    began = time.monotonic()
    while True:
        waited = time.monotonic() - began
        manager = fabric.local_manager()
        if manager and manager.state == MASTER and _is_active(fabric.port):
            return manager
        if manager and manager.state == STANDBY and manager.priority == priority:
            master = fabric.master()
            # One that outranks the master is about to take over, and its keys must then be read back.
            outranked = master and (-master.priority, master.guid) < (-priority, manager.guid)
            if outranked or waited > timeout:
                return manager
        gone = not manager and waited > LAUNCH_SECONDS and not run([*PROCESSES.programs, *PROCESSES.arguments]).ok
        if gone or waited > timeout:
            raise Refusal(_not_up(fabric.port, manager, gone))
        time.sleep(PAUSE_SECONDS)


def await_successor(fabric: Fabric, timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while fabric.master() is None:
        if time.monotonic() > deadline:
            return False
        time.sleep(PAUSE_SECONDS)
    return True


def read_back(fabric: Fabric, expected: ExpectedKeys, timeout: float) -> int:
    """Members and all others alike. Gives up once `timeout` passes with no further port right. Returns their count."""
    right: Set[str] = set()
    deadline = time.monotonic() + timeout
    while True:
        lids = fabric.adapter_ports()
        lids.setdefault(fabric.port.guid or "", 0)
        asked = {guid: lid for guid, lid in lids.items() if guid not in right}
        wrong = _wrong_ports(fabric, asked, expected)
        right.update(asked.keys() - wrong.keys())
        if len(wrong) < len(asked):
            deadline = time.monotonic() + timeout
        if not wrong:
            return len(right)
        if time.monotonic() > deadline:
            # A port that never got a LID carries no traffic. The report names it.
            if set(wrong.values()) == {NO_LID} and fabric.port.guid in right:
                return len(right)
            raise Refusal(_keys_differ(fabric.port, wrong))
        time.sleep(PAUSE_SECONDS)


def _wrong_ports(fabric: Fabric, lids: Dict[str, int], expected: ExpectedKeys) -> Dict[str, str]:
    def problem(guid: str) -> str:
        if not lids[guid]:
            return NO_LID
        table = fabric.keys(lids[guid])
        if table is None:
            return "does not answer"
        return str(expected.mismatch(guid, guid == fabric.port.guid, table) or "")

    with ThreadPoolExecutor(QUERIES_AT_ONCE) as pool:
        return {guid: said for guid, said in zip(lids, pool.map(problem, lids)) if said}


def _is_active(port: Port) -> bool:
    with open(f"{DEVICES}/{port.device}/ports/{port.port}/state", encoding="ascii") as file:
        return "ACTIVE" in file.read()


def _not_up(port: Port, manager: Optional[Manager], gone: bool) -> Finding:
    seen = f"opensm is {manager.state}, but the port did not come up" if manager else "opensm does not answer"
    log = layouts.log_file(port.guid or "")
    return Finding(
        "port-not-activated" if manager else "sm-bind-failed",
        port.name,
        ("opensm ended as soon as it started" if gone else seen) + _last_errors(log),
        "a master or a standby on this port",
        f"read {log} and journalctl -u 'opensm*'",
    )


def _keys_differ(port: Port, wrong: Dict[str, str]) -> Finding:
    quoted = "; ".join(f"{guid} {wrong[guid]}" for guid in sorted(wrong)[:PORTS_QUOTED])
    log = layouts.log_file(port.guid or "")
    return Finding(
        "pkey-readback-failed",
        WHOLE_HOST,
        f"the keys of {len(wrong)} port(s) differ from the new partitions.conf: {quoted}" + _last_errors(log),
        "on every port exactly the keys of the inventory",
        f"read {log}; if the fabric is only slow, raise rdma_sm_timeout",
    )


def _last_errors(log: str) -> str:
    if not os.path.exists(log):
        return ""
    with open(log, "rb") as file:
        file.seek(max(0, os.path.getsize(log) - LOG_TAIL_BYTES))
        errors = re.findall(r"(?:ERR [0-9A-F]{4}|PARSE ERROR).*", file.read().decode("ascii", "replace"))
    return f" (its log says: {'; '.join(errors[-3:])})" if errors else ""
