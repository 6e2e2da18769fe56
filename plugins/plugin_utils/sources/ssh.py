"""Opens SSH connections with paramiko. Nobody is asked anything, and no host key is ever learnt."""

import contextlib
import functools
import logging
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.agent import AgentSSH
from paramiko.kex_curve25519 import KexCurve25519
from paramiko.pkey import UnknownKeyType

from ...module_utils.base.finding import WHOLE_HOST, Finding, Refusal
from .known_hosts import AUTHORITY, REVOKED, known_keys
from .ssh_config import Endpoint

CONNECT_TIMEOUT = 10

# paramiko would print a traceback for each host that hangs up.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


def unreachable(seen: str, fix: str = "switch the host on, or correct its address, until ssh reaches it") -> Refusal:
    return Refusal(Finding("host-unreachable", WHOLE_HOST, seen, "an answer over SSH", fix))


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds, self._end = seconds, time.monotonic() + seconds

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end

    def left(self) -> float:
        if self.passed:
            raise TimeoutError
        return max(self._end - time.monotonic(), 0.001)


class _Transport(paramiko.Transport):
    """A hardened sshd may offer Curve25519 only by its name in RFC 8731, and paramiko knows only the older one."""

    _kex_info = {**paramiko.Transport._kex_info, "curve25519-sha256": KexCurve25519}  # type: ignore[attr-defined]  # noqa: RUF012
    _preferred_kex = ("curve25519-sha256", *paramiko.Transport._preferred_kex)  # type: ignore[attr-defined]


class Connections(contextlib.ExitStack):
    """All hosts behind a jump host share one connection to it, since sshd drops a crowd of logins (MaxStartups)."""

    def __init__(self) -> None:
        super().__init__()
        self._jumps: dict[Endpoint, paramiko.Transport | Refusal] = {}
        self._login_locks: dict[Endpoint, threading.Lock] = {}
        self._open: set[paramiko.Transport] = set()
        self.callback(self._hang_up)

    def _hang_up(self) -> None:
        """So that Ctrl-C does not wait for a hung host's timeout."""
        for transport in list(self._open):
            transport.close()

    @contextlib.contextmanager
    def open(self, endpoint: Endpoint, password: str | None, deadline: Deadline) -> Iterator[paramiko.Transport]:
        with contextlib.ExitStack() as cleanup:
            transport = _Transport(self._socket(endpoint, deadline, cleanup))
            cleanup.callback(transport.close)
            self._open.add(transport)
            cleanup.callback(self._open.discard, transport)
            _verify_host(transport, endpoint, deadline)
            _log_in(transport, endpoint, password, deadline)
            yield transport

    def _socket(self, endpoint: Endpoint, deadline: Deadline, cleanup: contextlib.ExitStack) -> Any:
        place = (endpoint.address, endpoint.port)
        timeout = min(endpoint.connect_timeout or CONNECT_TIMEOUT, deadline.left())
        if endpoint.jump:
            jump = self._jump(endpoint.jump, deadline)
            return cleanup.enter_context(jump.open_channel("direct-tcpip", place, ("127.0.0.1", 0), timeout=timeout))
        if endpoint.command:
            ours, theirs = socket.socketpair()
            with theirs:
                argv = ["sh", "-c", f"exec {endpoint.command}"]
                proxy = subprocess.Popen(argv, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=subprocess.DEVNULL)
            cleanup.enter_context(proxy)
            cleanup.callback(proxy.kill)
            return cleanup.enter_context(ours)
        direct = cleanup.enter_context(socket.create_connection(place, timeout))
        direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return direct

    def _jump(self, endpoint: Endpoint, deadline: Deadline) -> paramiko.Transport:
        with self._login_locks.setdefault(endpoint, threading.Lock()):
            if endpoint not in self._jumps:
                try:
                    self._jumps[endpoint] = self.enter_context(self.open(endpoint, None, deadline))
                except (Refusal, OSError, EOFError, paramiko.SSHException) as error:
                    found = explained(error, deadline).finding
                    self._jumps[endpoint] = unreachable(f"jump host {endpoint.address}: {found.seen}", found.fix)
        jump = self._jumps[endpoint]
        if isinstance(jump, Refusal):
            raise Refusal(jump.finding)
        return jump


def explained(error: Exception, deadline: Deadline) -> Refusal:
    """Without the host's name, so that hosts which fail alike are one entry in the report."""
    if isinstance(error, Refusal):
        return error
    if deadline.passed:
        fix = "look for a hung process or file system on the host, or allow more time with --timeout"
        return unreachable(f"no whole answer in {deadline.seconds:g} s", fix)
    if isinstance(error, EOFError) or "protocol banner" in str(error):
        return unreachable("the connection was closed before the login")
    return unreachable(getattr(error, "strerror", None) or str(error))


def _verify_host(transport: paramiko.Transport, endpoint: Endpoint, deadline: Deadline) -> None:
    known = known_keys(endpoint.key_name, endpoint.known_hosts)
    trusted = [entry for entry in known if not entry.marker]
    # A host has several keys, and must be asked for one of a kind that is on file.
    kinds = {entry.kind for entry in trusted}
    kinds |= {"rsa-sha2-512", "rsa-sha2-256"} if "ssh-rsa" in kinds else set()
    options = transport.get_security_options()
    options.key_types = sorted(options.key_types, key=lambda kind: kind not in kinds)
    transport.banner_timeout = transport.handshake_timeout = deadline.left()
    transport.start_client(timeout=deadline.left())
    offered = transport.get_remote_server_key().get_base64()
    if any(entry.marker == REVOKED and entry.key == offered for entry in known):
        raise unreachable("its host key is revoked in known_hosts", "give the host a new key")
    if any(entry.key == offered for entry in trusted):
        return
    if trusted:
        fix = "find out why; if the host was reinstalled, ssh-keygen -R its name, and log in once with ssh"
        raise unreachable("its host key has changed: it is not the one in known_hosts", fix)
    by_authority = any(entry.marker == AUTHORITY for entry in known)
    seen = "its host key is not in known_hosts" + (", and Linkup cannot check certificates" if by_authority else "")
    raise unreachable(seen, "add the key to known_hosts (ssh-keyscan prints it), once you have checked its fingerprint")


def _log_in(transport: paramiko.Transport, endpoint: Endpoint, password: str | None, deadline: Deadline) -> None:
    with contextlib.closing(_Agent(endpoint.agent)) as agent:
        for key in _keys(endpoint, agent):
            transport.auth_timeout = deadline.left()
            with contextlib.suppress(paramiko.AuthenticationException):
                transport.auth_publickey(endpoint.user, key)
            if transport.is_authenticated():
                return
    if password is not None:
        transport.auth_timeout = deadline.left()
        with contextlib.suppress(paramiko.AuthenticationException):
            transport.auth_password(endpoint.user, password)
    deadline.left()
    if not transport.is_authenticated():
        fix = "correct ansible_user or ansible_ssh_private_key_file, or ssh-add a key that has a passphrase"
        raise unreachable(f"the login as {endpoint.user} was refused", fix)


def _keys(endpoint: Endpoint, agent: AgentSSH) -> Iterator[paramiko.PKey]:
    """The named keys go first, since sshd ends a login after six wrong ones."""
    yield from filter(None, map(_private_key, endpoint.identities))
    named = {word for path in endpoint.identities for word in _public_words(path)}
    yield from (key for key in agent.get_keys() if key.get_base64() in named)
    if not endpoint.identities_only:
        yield from (key for key in agent.get_keys() if key.get_base64() not in named)


@functools.cache
def _private_key(path: str) -> paramiko.PKey | None:
    """None for one that is absent, or has a passphrase."""
    try:
        return paramiko.PKey.from_path(path)
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm, paramiko.SSHException, UnknownKeyType):
        return None


def _public_words(path: str) -> list[str]:
    try:
        return Path(path.removesuffix(".pub") + ".pub").read_text(errors="replace").split()
    except OSError:
        return []


class _Agent(AgentSSH):
    """paramiko.Agent knows only SSH_AUTH_SOCK, and not IdentityAgent."""

    def __init__(self, path: str | None) -> None:
        super().__init__()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(CONNECT_TIMEOUT)
        with contextlib.suppress(OSError, paramiko.SSHException):
            if path:
                self._socket.connect(path)
                self._connect(self._socket)  # type: ignore[attr-defined]

    def close(self) -> None:
        self._socket.close()
