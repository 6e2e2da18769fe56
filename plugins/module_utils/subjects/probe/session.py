"""Keeps children, and so their queue pairs, alive from one Ansible task to the next.

A keeper process watches over them and takes orders, on an abstract unix socket that only its own user may use. That
is no network port and no file. If no order comes, it ends them and itself.
"""

import os
import socket
import struct
import time
from typing import Any, Dict, List, Mapping, Optional, Tuple

from ...base.finding import WHOLE_HOST, Finding, Refusal
from .children import Answer, Line, Work, answers, running
from .identity import Identity

IDLE_SECONDS = 600
# For the keeper to end its children and report.
_GRACE_SECONDS = 15

Answers = Dict[str, Answer]


def start(works: Mapping[str, Work], identity: Optional[Identity], allowed: float) -> Tuple[Optional[str], Answers]:
    """The session's name, and what each child had to say when it paused. If all failed, there is no session."""
    name = f"linkup-probe-{os.urandom(8).hex()}"
    ours, theirs = socket.socketpair()
    middle = os.fork()
    if middle == 0:
        try:
            os.setsid()
            if os.fork() == 0:
                ours.close()
                _keep(name, works, identity, allowed, Line(theirs))
        finally:
            os._exit(0)
    os.waitpid(middle, 0)
    theirs.close()
    given = _collect(Line(ours), allowed)
    return name if _any_paused(given) else None, given


def give_orders(name: str, orders: Mapping[str, Any], allowed: float, *, is_last: bool) -> Answers:
    """Gives some of the children their order. After the last, all of them are ended."""
    line = Line(socket.socket(socket.AF_UNIX))
    if line.connection.connect_ex(f"\0{name}") or not _is_own(line.connection):
        line.close()
        raise _session_lost()
    line.send({"orders": orders, "allowed": allowed, "is_last": is_last})
    return _collect(line, allowed)


def _any_paused(given: Answers) -> bool:
    return any(answer.finding is None for answer in given.values())


def _collect(line: Line, allowed: float) -> Answers:
    try:
        given = line.receive(allowed + _GRACE_SECONDS)
    except (EOFError, OSError):
        raise _session_lost() from None
    finally:
        line.close()
    return {key: Answer(values, finding and Finding(*finding)) for key, (values, finding) in given.items()}


def _keep(name: str, works: Mapping[str, Work], identity: Optional[Identity], allowed: float, starter: Line) -> None:
    os.chdir("/")
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    with running(list(works.values()), identity) as started, socket.socket(socket.AF_UNIX) as listener:
        children = dict(zip(works, started))
        listener.bind(f"\0{name}")
        listener.listen()
        first = dict(zip(children, answers(started, allowed)))
        starter.send(first)
        if not _any_paused(first):
            return
        while True:
            caller = _next_caller(listener)
            request = caller.receive(_GRACE_SECONDS)
            asked: List[str] = [key for key in request["orders"] if key in children]
            for key in asked:
                children[key].order(request["orders"][key])
            given = dict(zip(asked, answers([children[key] for key in asked], request["allowed"])))
            if request["is_last"]:
                break
            caller.send(given)
            caller.close()
    caller.send(given)


def _next_caller(listener: socket.socket) -> Line:
    deadline = time.monotonic() + IDLE_SECONDS
    while True:
        listener.settimeout(max(deadline - time.monotonic(), 0))
        connection = listener.accept()[0]
        if _is_own(connection):
            return Line(connection)
        connection.close()


def _is_own(connection: socket.socket) -> bool:
    _, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(user == os.geteuid())


def _session_lost() -> Refusal:
    fix = f"let it outlive the SSH session (see KillUserProcesses in logind.conf), and go on within {IDLE_SECONDS} s"
    seen = "the process that held the queue pairs is gone"
    return Refusal(Finding("probe-failed", WHOLE_HOST, seen, "queue pairs that last until the next step", fix))
