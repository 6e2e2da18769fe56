"""The findings for a step that failed or a host that did not answer."""

import re
from collections.abc import Iterable

from ...module_utils.base.finding import ERROR, WHOLE_HOST, Finding
from ..core.text import printable

# Ansible's own check, or what a Python that cannot even parse that check says.
_PYTHON_TOO_OLD = re.compile("requires a minimum of Python|future feature annotations is not defined")


def task_message(findings: Iterable[Finding]) -> str:
    """AWX shows only a failed task's message, so that has each error's code and fix."""
    return "\n".join(printable(str(finding)) for finding in findings if finding.severity == ERROR)


def step_failed(seen: str) -> Finding:
    fix = "fix the error above; use -vvv for the full output"
    if _PYTHON_TOO_OLD.search(seen):
        fix = (
            "the host's Python is too old for this ansible-core: use ansible-core 2.16, which drives Python 3.6, "
            "or install Python 3.9 or later there and name it in ansible_python_interpreter"
        )
    return Finding("step-failed", WHOLE_HOST, seen, "the step completes", fix)


def host_unreachable(output: str, address: str) -> Finding:
    """Without the host's address and port, so that hosts which fail alike are one entry in the report.

    Any other name stays, such as that of a jump host.
    """
    # Of a connection that was made, ssh gives the IP address, whatever name it was given.
    host = rf"{re.escape(address)}|(?:(?<=by )|(?<=Connection to ))[0-9a-f.:]+(?= port)"
    place = rf"(?<![\w.-])\[?(?:{host})(?![\w-]|\.\w)\]?(?:(?::| port )[0-9]+)?"
    fix = "switch the host on, or fix its address, key or known_hosts entry, until ssh reaches it"
    seen = re.sub(place, "HOST", output, flags=re.IGNORECASE)
    return Finding("host-unreachable", WHOLE_HOST, seen, "an answer over SSH", fix)
