"""What the subject drift adds to a run."""

from ...core.subject import Fault, Subject
from . import rules

SUBJECT = Subject(
    name="drift",
    cluster_rules=(rules.shared_node_guids, rules.drift),
    faults=(
        Fault(
            "drift",
            "A host, card or port differs from most similar ones in firmware, PCIe, link, rate, P_Keys, kernel, RDMA "
            "stack or packages. That need not be a fault. If only the similar hosts work, look here first.",
        ),
    ),
)
