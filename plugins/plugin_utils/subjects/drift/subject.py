"""What this package adds to a run."""

from ...core.subject import Fault, Subject
from . import rules

SUBJECT = Subject(
    cluster_rules=(rules.shared_node_guids, rules.drift),
    faults=(
        Fault(
            "drift",
            "A host, card or port differs from most of its like in firmware, PCIe, link, rate, keys, kernel, RDMA "
            "stack or packages. That need not be a fault, but where a twin works it is the first place to look.",
        ),
    ),
)
