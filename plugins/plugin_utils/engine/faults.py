"""The faults of a run itself, as opposed to those of a card or a fabric."""

import re
from collections.abc import Iterable, Iterator

from ...module_utils.base.finding import ERROR, WHOLE_HOST, Finding
from ...module_utils.maintenance.run_lock import LOCKED, OVERTAKEN
from ..core.inventory import InvalidVariable, Inventory
from ..core.subject import Fault, Subject
from ..core.text import printable
from ..subjects.opensm.variables import MANAGERS

# Ansible's own check, or what a Python that cannot even parse that check says.
_PYTHON_TOO_OLD = re.compile("requires a minimum of Python|future feature annotations is not defined")


def managers_are_enabled(inventory: Inventory) -> Iterator[InvalidVariable]:
    problem = (
        f"is false, but the host is in {MANAGERS}, and could take over with partitions that no run updates; "
        "enable it, or first run linkup.rdma.retire on it while it is enabled, and take it out of the group"
    )
    for name in inventory.groups.get(MANAGERS, ()):
        if not inventory.hosts[name].enabled:
            yield InvalidVariable(name, "rdma_enabled", problem)


SUBJECT = Subject(
    checks=(managers_are_enabled,),
    faults=(
        Fault(
            "host-unreachable",
            "Ansible could not reach the host, so nothing is known of its ports. The other hosts carry on without it.",
        ),
        Fault(
            "step-failed",
            "A module stopped for a reason outside RDMA, such as a full disk, a missing Python or a refused sudo. "
            "The finding quotes the message. Linkup changes that host no further in this run.",
        ),
        Fault(
            LOCKED,
            "Another run is changing this host or the subnet managers. A run that is refused a lock at its start "
            "changes no host. The lock of a run that was killed lapses after rdma_lock_timeout, or at once for a "
            "run from the same controller. It is the file /var/lib/linkup/lock.json.",
        ),
        Fault(
            OVERTAKEN,
            "Another run held the host's lock, or the host booted, between this run's survey and its first change "
            "there. A plan from that survey could undo the other run's work, so it is not applied.",
        ),
    ),
)


def task_message(findings: Iterable[Finding]) -> str:
    """AWX shows only a failed task's message, so that has each error's code and fix."""
    return "\n".join(printable(str(finding)) for finding in findings if finding.severity == ERROR)


def step_failed(seen: str) -> Finding:
    fix = "fix what the message names, or run again with -vvv for the full output"
    if _PYTHON_TOO_OLD.search(seen):
        fix = (
            "the host's Python is too old for this ansible-core: use ansible-core 2.16, which drives Python 3.6, "
            "or install Python 3.9 or later there and name it in ansible_python_interpreter"
        )
    return Finding("step-failed", WHOLE_HOST, seen, "the step completes", fix)


def host_unreachable(said: str, address: str) -> Finding:
    """Without the host's address and port, so that hosts which fail alike are one entry in the report.

    Any other name stays, such as that of a jump host.
    """
    # Of a connection that was made, ssh gives the IP address, whatever name it was given.
    host = rf"{re.escape(address)}|(?:(?<=by )|(?<=Connection to ))[0-9a-f.:]+(?= port)"
    place = rf"(?<![\w.-])\[?(?:{host})(?![\w-]|\.\w)\]?(?:(?::| port )[0-9]+)?"
    fix = "switch the host on, or mend its address, key or known_hosts entry, until ssh reaches it"
    seen = re.sub(place, "HOST", said, flags=re.IGNORECASE)
    return Finding("host-unreachable", WHOLE_HOST, seen, "an answer over SSH", fix)
