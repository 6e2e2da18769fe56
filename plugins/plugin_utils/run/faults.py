"""The faults of a run itself, as opposed to those of a card or a fabric."""

import re

from ...module_utils.finding import WHOLE_HOST, Finding
from ..subject import Fault, Subject

SUBJECT = Subject(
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
    )
)


def step_failed(seen: str) -> Finding:
    fix = "mend what the message names, or run again with -vvv for the whole of it"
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
