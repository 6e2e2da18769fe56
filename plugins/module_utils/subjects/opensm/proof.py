"""Waits until opensm is master or standby, and reads the P_Keys back from every port of its fabric."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, List, Optional, Set

from ...base.commands import run
from ...base.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ...devices.ports import Port
from ...evidence.scopes import DEVICES
from .facts import MASTER, PROCESSES, STANDBY, SmInfo
from .keys import ExpectedKeys
from .log import Log
from .queries import Fabric

PAUSE_SECONDS = 0.1
# A launcher needs a moment to start its opensm.
LAUNCH_SECONDS = 3
QUERIES_AT_ONCE = 4
QUIET_SECONDS = 0.4
# Its answers to sminfo and to its standbys count too, where a sweep sends several packets to each port.
QUIET_PACKETS = 5
PORTS_QUOTED = 3
NO_LID = "has no LID"


def await_role(fabric: Fabric, priority: int, timeout: float, log: Log) -> SmInfo:
    """Waits until opensm answers as master or standby. The unit is no proof: it stays active when the bind fails."""
    began = time.monotonic()
    while True:
        waited = time.monotonic() - began
        sm = fabric.local_sm()
        if sm and sm.state == MASTER and sm.priority == priority and _is_active(fabric.port):
            return sm
        if sm and sm.state == STANDBY and sm.priority == priority:
            master = fabric.master()
            # One that outranks the master is about to take over, and its keys must then be read back.
            outranked = master and (-master.priority, master.guid) < (-priority, sm.guid)
            if outranked or waited > timeout:
                return sm
        gone = not sm and waited > LAUNCH_SECONDS and not run([*PROCESSES.programs, *PROCESSES.arguments]).ok
        if gone or waited > timeout:
            raise Refusal(_not_up(fabric.port, sm, gone, log))
        time.sleep(PAUSE_SECONDS)


def await_successor(fabric: Fabric, timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while fabric.master() is None:
        if time.monotonic() > deadline:
            return False
        time.sleep(PAUSE_SECONDS)
    return True


def read_back(fabric: Fabric, expected: ExpectedKeys, timeout: float, log: Log) -> int:
    """Verifies the P_Keys of all adapter ports, and returns their count. Gives up after `timeout` with no progress."""
    _await_sweep(fabric, timeout)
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
        if any("Partition configuration in error" in error for error in log.errors()):
            raise Refusal(_not_in_force("opensm rejected the new partitions.conf", log))
        if not wrong:
            return len(right)
        if time.monotonic() > deadline:
            # A port that never got a LID carries no traffic. The report names it.
            if set(wrong.values()) == {NO_LID} and fabric.port.guid in right:
                return len(right)
            raise Refusal(_keys_differ(wrong, log))
        time.sleep(PAUSE_SECONDS)


def unenforced(port: Port, log: Log) -> List[Finding]:
    """Reports a switch port whose P_Key table is too small. opensm switches its filter off and keeps all keys."""
    fix = "take the host on that switch port out of some of its partitions"
    return [
        Finding("partition-not-enforced", port.name, f"opensm logged {error}", "a switch that filters", fix, WARNING)
        for error in log.errors()
        if error.startswith("ERR 0507")
    ][:1]


def _await_sweep(fabric: Fabric, timeout: float) -> None:
    """Waits for the sweep to end. Before it, most ports look right although opensm has not read the new file."""
    deadline, sent = time.monotonic() + timeout, fabric.packets_sent()
    while time.monotonic() < deadline:
        time.sleep(QUIET_SECONDS)
        before, sent = sent, fabric.packets_sent()
        if before is not None and sent is not None and sent - before <= QUIET_PACKETS:
            return


def _wrong_ports(fabric: Fabric, lids: Dict[str, int], expected: ExpectedKeys) -> Dict[str, str]:
    # SELF is the current master, which a handover may have changed.
    master = fabric.master()
    master_guid = master.guid if master else fabric.port.guid

    def problem(guid: str) -> str:
        if not lids[guid]:
            return NO_LID
        table = fabric.keys(lids[guid])
        if table is None:
            return "does not answer"
        return str(expected.mismatch(guid, guid == master_guid, table) or "")

    with ThreadPoolExecutor(QUERIES_AT_ONCE) as pool:
        return {guid: text for guid, text in zip(lids, pool.map(problem, lids)) if text}


def _is_active(port: Port) -> bool:
    with open(f"{DEVICES}/{port.device}/ports/{port.port}/state", encoding="ascii") as file:
        return "ACTIVE" in file.read()


def _not_up(port: Port, sm: Optional[SmInfo], gone: bool, log: Log) -> Finding:
    seen = "opensm ended as soon as it started" if gone else "opensm does not answer"
    if sm:
        problem = "that is not the priority of its opensm.conf" if _is_active(port) else "the port did not come up"
        seen = f"opensm is {sm.state} at priority {sm.priority}, but {problem}"
    return Finding(
        "port-not-activated" if sm else "sm-bind-failed",
        port.name,
        seen + log.quote(),
        "a master or a standby on this port",
        f"read {log.path} and journalctl -u 'opensm*'",
    )


def _keys_differ(wrong: Dict[str, str], log: Log) -> Finding:
    quoted = "; ".join(f"{guid} {wrong[guid]}" for guid in sorted(wrong)[:PORTS_QUOTED])
    return _not_in_force(f"the P_Keys of {len(wrong)} port(s) differ from the new partitions.conf: {quoted}", log)


def _not_in_force(seen: str, log: Log) -> Finding:
    return Finding(
        "pkey-readback-failed",
        WHOLE_HOST,
        seen + log.quote(),
        "exactly the inventory's P_Keys on every port",
        f"read {log.path}; if the fabric is only slow, raise rdma_sm_timeout",
    )
