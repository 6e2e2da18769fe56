"""The faults of a run itself, as opposed to those of a card or a fabric."""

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
