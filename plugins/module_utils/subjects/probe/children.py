"""Runs each port's probe in a process of its own, so that a provider which hangs or crashes is only a finding."""

import contextlib
import ctypes
import json
import mmap
import os
import resource
import signal
import socket
import time
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, NoReturn, Optional, Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.plain import plain
from .failures import ONE_RELEASE, READ_KERNEL_LOG, THIS_PORT
from .identity import Identity, become

_PR_SET_PDEATHSIG = 1
_NOTE_SIZE = 128
_SECONDS_TO_DIE = 5


class Answer(NamedTuple):
    values: Dict[str, Any]
    finding: Optional[Finding] = None


class Line:
    """One end of a connection that carries a JSON value a line."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._reader = connection.makefile("rb")

    def send(self, value: Any) -> None:
        self.connection.sendall(json.dumps(value).encode() + b"\n")

    def receive(self, timeout: Optional[float] = None) -> Any:
        """Raises socket.timeout, or EOFError if the other end is gone."""
        self.connection.settimeout(timeout)
        line = self._reader.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        return json.loads(line.decode())

    def close(self) -> None:
        self._reader.close()
        self.connection.close()


class Parent:
    """What a child's work sees. Whatever it has put in `values` is reported even if it then fails."""

    def __init__(self, line: Line, notes: mmap.mmap) -> None:
        self._line, self._notes = line, notes
        self.values: Dict[str, Any] = {}

    def note(self, doing: str) -> None:
        self._notes[:] = doing.encode().ljust(_NOTE_SIZE)

    def report(self) -> None:
        self._line.send(Answer(plain(self.values)))

    def pause(self) -> Any:
        """Reports the values so far, and waits for the next order."""
        self.report()
        return self._line.receive()


Work = Callable[[Parent], None]


class Child:
    """All that `work` needs must be imported by now: after `become`, the child may not read Linkup's own code."""

    def __init__(self, work: Work, identity: Optional[Identity]) -> None:
        ours, theirs = socket.socketpair()
        self._output, output = os.pipe2(os.O_NONBLOCK)
        self._notes = mmap.mmap(-1, _NOTE_SIZE)
        self._status: Optional[int] = None
        starter = os.getpid()
        self._pid = os.fork()
        if self._pid == 0:
            self._live(work, identity, Line(theirs), output, starter)
        theirs.close()
        os.close(output)
        self._line = Line(ours)

    def order(self, value: Any) -> None:
        with contextlib.suppress(OSError):  # If it has died, its answer says so.
            self._line.send(value)

    def answer(self, deadline: float, allowed: float) -> Answer:
        try:
            values, finding = self._line.receive(max(deadline - time.monotonic(), 0.01))
        except socket.timeout:
            return Answer({}, self._hung(allowed))
        except (EOFError, ConnectionError):
            return Answer({}, self._crashed())
        return Answer(values, finding and self._with_output(Finding(*finding)))

    def kill(self) -> None:
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)

    def reap(self, deadline: float) -> bool:
        """Once this is true, the kernel has destroyed the child's queue pairs."""
        while self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid:
                self._status = status
            elif time.monotonic() > deadline:
                return False
            else:
                time.sleep(0.002)
        return True

    def close(self) -> None:
        self._line.close()
        os.close(self._output)

    def _live(self, work: Work, identity: Optional[Identity], line: Line, output: int, starter: int) -> NoReturn:
        try:
            # A child that is stuck in the kernel must not hold Ansible's connection open.
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(output, 1)
            os.dup2(output, 2)
            parent, finding = Parent(line, self._notes), None
            try:
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                if identity:
                    become(identity)
                # After the change of user, which would clear it.
                ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
                if os.getppid() == starter:
                    work(parent)
            except Refusal as refusal:
                finding = refusal.finding
            except Exception as error:
                seen = f"the probe stopped: {type(error).__name__}: {error}"
                finding = Finding("probe-failed", THIS_PORT, seen, "a verdict", "fix the error above")
            line.send(Answer(plain(parent.values), finding))
        finally:
            os._exit(0)

    def _doing(self) -> str:
        return self._notes[:].decode().strip("\0 ") or "start-up"

    def _hung(self, allowed: float) -> Finding:
        seen = f"{self._doing()} had not returned after {allowed:g} s"
        self.kill()
        if not self.reap(time.monotonic() + 1):
            seen += f", and process {self._pid} is stuck in the kernel"
        fix = f"{READ_KERNEL_LOG}; if it hangs again, {ONE_RELEASE}"
        return self._with_output(Finding("probe-hung", THIS_PORT, seen, "an answer in time", fix))

    def _crashed(self) -> Finding:
        self.reap(time.monotonic() + _SECONDS_TO_DIE)
        status = self._status or 0
        how = f"signal {os.WTERMSIG(status)}" if os.WIFSIGNALED(status) else f"exit status {os.WEXITSTATUS(status)}"
        killed = os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGKILL
        fix = "find in the journal what killed it, such as a lack of memory" if killed else ONE_RELEASE
        seen = f"the probe died with {how} in {self._doing()}"
        return self._with_output(Finding("probe-crashed", THIS_PORT, seen, "a verdict", fix))

    def _with_output(self, finding: Finding) -> Finding:
        """libibverbs gives its reasons only on standard error."""
        try:
            lines = os.read(self._output, 65536).decode(errors="replace").strip().splitlines()
        except BlockingIOError:
            lines = []
        mismatch = next((line for line in lines if "kernel ABI" in line), None)
        if mismatch and (finding.code == "provider-missing" or finding.seen.startswith("ibv_get_device_list")):
            return Finding("userspace-mismatch", THIS_PORT, mismatch, "a provider that fits the kernel", ONE_RELEASE)
        return finding._replace(seen=f"{finding.seen} ({lines[0][:200]})") if lines else finding


@contextlib.contextmanager
def running(works: Sequence[Work], identity: Optional[Identity]) -> Iterator[List[Child]]:
    """All run at once, and none outlives the block."""
    children: List[Child] = []
    try:
        children.extend(Child(work, identity) for work in works)
        yield children
    finally:
        for child in children:
            child.kill()
        deadline = time.monotonic() + _SECONDS_TO_DIE
        for child in children:
            child.reap(deadline)
            child.close()


def answers(children: Sequence[Child], allowed: float) -> List[Answer]:
    deadline = time.monotonic() + allowed
    return [child.answer(deadline, allowed) for child in children]


def read_within(allowed: float, what: str, read: Callable[[], Any]) -> Any:
    """What `read` returns, made plain. A port's files in sysfs ask the firmware, and block if that has stopped."""

    def work(parent: Parent) -> None:
        parent.note(f"reading {what}")
        parent.values["read"] = plain(read())

    with running([work], None) as children:
        values, finding = answers(children, allowed)[0]
    if finding:
        raise Refusal(finding._replace(subject=WHOLE_HOST))
    return values["read"]
