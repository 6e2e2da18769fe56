"""The controller's side of the run's lock on one host."""

import contextlib
import functools
import getpass
import hashlib
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from ansible import constants
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ...module_utils.maintenance.run_lock import RUN_LOCK, LockArgs, Run
from ..core.plan import Step
from .store import Store

Result = dict[str, Any]

RENEWALS_PER_TIMEOUT = 5
SLOWEST_RENEWAL_SECONDS = 30
POLL_SECONDS = 0.5


class HostLock:
    """A task runs only on the hosts of its play, and may take hours. So a forked keeper renews the lock meanwhile,
    over the task's own connection."""

    def __init__(self, store: Store, host: str, execute: Callable[[Step], Result]) -> None:
        self._store, self._host, self._execute = store, host, execute
        self.was_taken_over = False

    @property
    def is_held(self) -> bool:
        return self._store.lock_age(self._host) is not None

    def hold(self, surveyed_at: float) -> Result | None:
        """Gives the module's result if that has failed. Asks the host only if the lock could soon expire."""
        age = self._store.lock_age(self._host)
        if age is not None and age < self._timeout / 2:
            return None
        returned = self._ask("held", survey_age=time.monotonic() - surveyed_at)
        if returned.get("failed") and returned.get("holder") and _has_ended(holder := Run(**returned["holder"])):
            returned = self._ask("held", dead_run=holder.id, survey_age=time.monotonic() - surveyed_at)
            self.was_taken_over = True
        if returned.get("failed"):
            self._store.forget_lock(self._host)
            return returned
        self._store.note_lock(self._host)
        return None

    def release(self, *, is_reachable: bool) -> None:
        """One that cannot be released expires."""
        if self._store.forget_lock(self._host) and is_reachable:
            self._ask("released")

    def keep_until_released(self) -> None:
        self._store.note_keeper(self._host)
        self._start_keeper()

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        keeper = None if self._store.has_keeper(self._host) else self._start_keeper()
        try:
            yield
        finally:
            if keeper:
                os.kill(keeper, signal.SIGKILL)
                os.waitpid(keeper, 0)

    @functools.cached_property
    def _timeout(self) -> int:
        return self._store.brief(self._host).settings.lock_timeout

    def _ask(self, state: str, survey_age: float | None = None, dead_run: str | None = None) -> Result:
        return self._execute(Step(RUN_LOCK, LockArgs(state, _this_run(), self._timeout, survey_age, dead_run)))

    def _start_keeper(self) -> int:
        run = _this_run()
        return os.fork() or self._keep(run)

    def _keep(self, run: Run) -> NoReturn:
        try:
            _detach()
            asked = time.monotonic()
            while self.is_held and _is_running(run.pid):
                time.sleep(POLL_SECONDS)
                if time.monotonic() - asked > self._timeout / RENEWALS_PER_TIMEOUT:
                    asked = time.monotonic()
                    self._renew()
        finally:
            os._exit(0)

    def _renew(self) -> None:
        """The host may be rebooting, and then a connection can hang for hours."""
        with contextlib.suppress(AnsibleError, _Hung):
            signal.alarm(max(self._timeout // 3, SLOWEST_RENEWAL_SECONDS))
            try:
                if self._ask("renewed").get("held"):
                    self._store.note_renewal(self._host)
            finally:
                signal.alarm(0)


class _Hung(BaseException):
    """No Exception, so that Ansible's own retries let it pass."""


def _give_up(*_: object) -> NoReturn:
    raise _Hung


def _detach() -> None:
    """Whoever reads Ansible's output waits until no process has it open."""
    Display().verbosity = 0
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, _give_up)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)


@functools.cache
def _this_run() -> Run:
    """Called first in a worker, whose parent is ansible-playbook."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        # A container's user often has no name.
        user = str(os.getuid())
    machine, name = _machine(), socket.gethostname()
    identity = hashlib.sha256(f"{name} {machine} {constants.DEFAULT_LOCAL_TMP}".encode()).hexdigest()[:32]
    return Run(identity, f"{user}@{name}", machine, os.getppid())


def _machine() -> str:
    """Where a process id means the same process; two containers may share a host name. Empty except on Linux."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return ""


def _has_ended(other: Run) -> bool:
    return bool(other.machine) and other.machine == _machine() and other.pid > 0 and not _is_running(other.pid)


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except (PermissionError, OverflowError):
        return True
    with contextlib.suppress(OSError):
        # A process that was killed stays until its parent asks for its status.
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    return True
