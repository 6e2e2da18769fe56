"""Runs the host's programs: never through a shell, and always in the C locale, since their output is parsed."""

import contextlib
import os
import signal
from typing import Dict, Mapping, NamedTuple, Optional, Sequence

# sudo and cron often leave the sbin directories out of PATH.
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NOT_FOUND = 127
TIMED_OUT = 124


class Output(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def text(self) -> str:
        return self.stdout + self.stderr

    def error_text(self, lines: int = 3) -> str:
        """The end of the output on one line, to quote in a finding."""
        output = [line.strip() for line in self.text.splitlines() if line.strip()]
        return "; ".join(output[-lines:]) or f"exit status {self.status}"


def environment(extra: Optional[Mapping[str, str]] = None) -> Dict[str, str]:
    path = os.pathsep.join(filter(None, (os.environ.get("PATH"), SYSTEM_PATH)))
    return {**os.environ, "PATH": path, "LC_ALL": "C", "LANGUAGE": "C", **(extra or {})}


def find_program(*names: str) -> Optional[str]:
    """The path of the first of these programs that is installed."""
    # Here and below, since the quick probe runs no program, and these would double its start-up.
    import shutil

    path = environment()["PATH"]
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def run(
    argv: Sequence[str], *, timeout: Optional[float] = 60, env: Optional[Mapping[str, str]] = None, stdin: str = ""
) -> Output:
    """Runs a program. One that is missing or outlives the timeout gives the status that a shell would give."""
    import subprocess

    program = find_program(argv[0])
    if program is None:
        return Output(NOT_FOUND, "", f"{argv[0]} is not installed")
    with subprocess.Popen(
        [program, *argv[1:]],
        stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        env=environment(env),
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin or None, timeout=timeout)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            return Output(TIMED_OUT, "", f"{argv[0]} gave no answer in {timeout:g} s")
    return Output(process.returncode, stdout, stderr)
