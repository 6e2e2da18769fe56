"""Waits until opensm really rules or stands by, and reads the keys back from every port of its fabric."""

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
    """The unit says nothing: it stays active, and opensm exits with status 0, when the bind fails."""
    began = time.monotonic()
    while True:
        waited = time.monotonic() - began
        manager = fabric.local_sm()
        if manager and manager.state == MASTER and manager.priority == priority and _is_active(fabric.port):
            return manager
        if manager and manager.state == STANDBY and manager.priority == priority:
            master = fabric.master()
            # One that outranks the master is about to take over, and its keys must then be read back.
            outranked = master and (-master.priority, master.guid) < (-priority, manager.guid)
            if outranked or waited > timeout:
                return manager
        gone = not manager and waited > LAUNCH_SECONDS and not run([*PROCESSES.programs, *PROCESSES.arguments]).ok
        if gone or waited > timeout:
            raise Refusal(_not_up(fabric.port, manager, gone, log))
        time.sleep(PAUSE_SECONDS)


def await_successor(fabric: Fabric, timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while fabric.master() is None:
        if time.monotonic() > deadline:
            return False
        time.sleep(PAUSE_SECONDS)
    return True


def read_back(fabric: Fabric, expected: ExpectedKeys, timeout: float, log: Log) -> int:
    """Members and all others alike. Gives up once `timeout` passes with no further port right. Returns their count."""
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
    """A switch port has a smaller table than an adapter, and opensm stops its filter rather than drop a key."""
    fix = "take the host on that switch port out of some of its partitions"
    return [
        Finding("partition-not-enforced", port.name, f"opensm logged {error}", "a switch that filters", fix, WARNING)
        for error in log.errors()
        if error.startswith("ERR 0507")
    ][:1]


def _await_sweep(fabric: Fabric, timeout: float) -> None:
    """Most ports are right before opensm has even read the new file, so reading them too early would prove nothing."""
    deadline, sent = time.monotonic() + timeout, fabric.packets_sent()
    while time.monotonic() < deadline:
        time.sleep(QUIET_SECONDS)
        before, sent = sent, fabric.packets_sent()
        if before is not None and sent is not None and sent - before <= QUIET_PACKETS:
            return


def _wrong_ports(fabric: Fabric, lids: Dict[str, int], expected: ExpectedKeys) -> Dict[str, str]:
    # SELF is whoever rules, which a handover may have changed.
    master = fabric.master()
    ruler = master.guid if master else fabric.port.guid

    def problem(guid: str) -> str:
        if not lids[guid]:
            return NO_LID
        table = fabric.keys(lids[guid])
        if table is None:
            return "does not answer"
        return str(expected.mismatch(guid, guid == ruler, table) or "")

    with ThreadPoolExecutor(QUERIES_AT_ONCE) as pool:
        return {guid: said for guid, said in zip(lids, pool.map(problem, lids)) if said}


def _is_active(port: Port) -> bool:
    with open(f"{DEVICES}/{port.device}/ports/{port.port}/state", encoding="ascii") as file:
        return "ACTIVE" in file.read()


def _not_up(port: Port, manager: Optional[SmInfo], gone: bool, log: Log) -> Finding:
    seen = "opensm ended as soon as it started" if gone else "opensm does not answer"
    if manager:
        problem = "that is not the priority of its opensm.conf" if _is_active(port) else "the port did not come up"
        seen = f"opensm is {manager.state} at priority {manager.priority}, but {problem}"
    return Finding(
        "port-not-activated" if manager else "sm-bind-failed",
        port.name,
        seen + log.quote(),
        "a master or a standby on this port",
        f"read {log.path} and journalctl -u 'opensm*'",
    )


def _keys_differ(wrong: Dict[str, str], log: Log) -> Finding:
    quoted = "; ".join(f"{guid} {wrong[guid]}" for guid in sorted(wrong)[:PORTS_QUOTED])
    return _not_in_force(f"the keys of {len(wrong)} port(s) differ from the new partitions.conf: {quoted}", log)


def _not_in_force(seen: str, log: Log) -> Finding:
    return Finding(
        "pkey-readback-failed",
        WHOLE_HOST,
        seen + log.quote(),
        "on every port exactly the keys of the inventory",
        f"read {log.path}; if the fabric is only slow, raise rdma_sm_timeout",
    )
