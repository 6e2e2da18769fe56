"""Collects a cluster's evidence over SSH: one script to each host, and one answer."""

import secrets
import select
import shlex
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import paramiko

from ...module_utils.base.commands import Output
from ...module_utils.base.finding import WHOLE_HOST, Finding, InvalidValue, Refusal
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.live import collect
from ...module_utils.evidence.rows import Row
from ...module_utils.survey import TABLE
from .collected import Collected
from .login import Become, Login
from .script import capture_script
from .ssh import Connections, Deadline, explained, unreachable
from .ssh_config import endpoint_of
from .transcript import CutShort, read_transcript
from .tree import LARGEST_FILE, MIB


def collect_cluster(
    hosts: Iterable[tuple[Login, Collection[str]]], *, timeout: float, forks: int, table: Sequence[Row] = TABLE
) -> Iterator[Collected]:
    """Takes each host with its topics, and gives the hosts in the order in which they finish."""
    mark = secrets.token_hex(16)
    pool = ThreadPoolExecutor(forks)
    with Connections() as connections:
        try:
            # No list of the futures is kept, so each host's evidence is freed once it has been read.
            for done in as_completed(pool.submit(_collect, connections, table, *host, mark, timeout) for host in hosts):
                yield done.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _collect(
    connections: Connections, table: Sequence[Row], login: Login, topics: Collection[str], mark: str, timeout: float
) -> Collected:
    if login.address is None:
        return Collected(login.host, collect(table, topics))
    deadline = Deadline(timeout)
    try:
        endpoint = endpoint_of(login.address, login.options)
        become = login.become if login.become and login.become.user != endpoint.user else None
        with connections.open(endpoint, login.password, deadline) as transport:
            # paramiko waits without end for the answer to some requests.
            watchdog = threading.Timer(deadline.left(), transport.close)
            watchdog.daemon = True
            watchdog.start()
            try:
                output = _run(transport, capture_script(table, topics, mark), become, mark, deadline)
            finally:
                watchdog.cancel()
        return Collected(login.host, _evidence(output, table, become, mark))
    except InvalidValue as error:
        return Collected(login.host, failure=unreachable(str(error), "correct the inventory or ~/.ssh/config").finding)
    except (Refusal, OSError, EOFError, UnicodeError, paramiko.SSHException) as error:
        return Collected(login.host, failure=explained(error, deadline).finding)


def _run(transport: paramiko.Transport, script: str, become: Become | None, mark: str, deadline: Deadline) -> Output:
    # While sudo may still ask for a password, it would take each line of the script for one.
    password = become.password if become else None
    prompt, ready = f"password-{mark}", f"ready-{mark}"
    shell = ["sh"] if password is None else ["sh", "-c", f"echo {ready} >&2; exec sh"]
    asking = ["-n"] if password is None else ["-S", "-p", prompt]
    sudo = [*become.command, "-H", *asking, "-u", become.user] if become else []
    channel = transport.open_session(timeout=deadline.left())
    channel.exec_command(shlex.join([*sudo, *shell]))
    stdout, stderr = bytearray(), bytearray()
    sent, answers = False, 0
    while True:
        if not sent and (password is None or ready.encode() in stderr):
            sent = True
            _send(channel, script)
        elif not sent and stderr.count(prompt.encode()) > answers:
            if answers:
                raise _failed("sudo refused the password", "correct ansible_become_password")
            answers += 1
            _send(channel, f"{password}\n")
        ended = channel.eof_received or channel.closed
        left = deadline.left()
        if channel.recv_ready():
            stdout += channel.recv(MIB)
        elif channel.recv_stderr_ready():
            stderr += channel.recv_stderr(MIB)
        elif ended:
            return Output(0, stdout.decode(errors="replace"), stderr.decode(errors="replace"))
        else:
            waiting = select.poll()
            waiting.register(channel, select.POLLIN)
            waiting.poll(left * 1000)
        if len(stdout) + len(stderr) > LARGEST_FILE:
            raise _failed(f"the host printed more than {LARGEST_FILE // MIB} MiB", "look at its login scripts")


def _send(channel: paramiko.Channel, text: str) -> None:
    try:
        channel.sendall(text.encode())
    except OSError:
        # A shell that has already ended has printed the reason.
        if not channel.closed:
            raise


def _evidence(output: Output, table: Sequence[Row], become: Become | None, mark: str) -> Evidence:
    try:
        return read_transcript(output.stdout, mark, table)
    except CutShort:
        started = mark in output.stdout
        printed = output.stderr if started else output.text
        words = Output(0, "", printed).error_text(1)[:300] if printed.strip() else "nothing more was printed"
        refused = become and not started
        fix = "allow sudo, or set ansible_become_password" if refused else "see that ssh HOST sh gives a shell"
        raise _failed(f"the capture did not run to its end: {words}", fix) from None


def _failed(seen: str, fix: str) -> Refusal:
    return Refusal(Finding("step-failed", WHOLE_HOST, seen, "a whole capture", fix))
