"""The fault that only linkup doctor --baseline reports."""

from ...core.subject import Fault, Subject

CODE = "changed-since-baseline"

SUBJECT = Subject(
    name="baseline",
    faults=(
        Fault(
            CODE,
            "Only linkup doctor --baseline gives this: the host, card or port is not as it was in the earlier capture. "
            "When a cluster that worked has stopped working, what changed is the first suspect. "
            "If the change was meant, take a new baseline with linkup capture.",
        ),
    ),
)
