"""What the fabric test adds to a run."""

from ...core.stage import Stage
from ...core.subject import Fault, Subject
from . import rules
from .plan import STAGE, is_own, plan_test
from .variables import ThroughputSettings

SUBJECT = Subject(
    name="throughput",
    settings=ThroughputSettings,
    stages=(
        Stage(
            name=STAGE,
            title="Test the speed of the whole fabric",
            after="peers",
            goals=("provision", "validate"),
            tag="prove",
            role="prove",
            tasks="speed",
        ),
    ),
    goals=("provision", "validate"),
    last_planners=(plan_test,),
    is_proof=is_own,
    cluster_rules=(rules.slow_ports, rules.slow_leaves, rules.slow_groups, rules.unmeasured_ports),
    faults=(
        Fault(
            rules.SLOW_UPLINKS,
            "The ports of a leaf switch are fast with one another, and slow through its uplinks, compared with the "
            "other leaves. Some uplinks are down, narrow or dropping packets, or the routes use only a few of them. "
            "With rdma_probe_oversubscription, all leaves are also compared with the design.",
        ),
        Fault(
            rules.NOT_MEASURED,
            "rdma_probe_level: fabric has no result for this port, although it carries RDMA. A port needs a similar "
            "port on another host, and both must be full members of one partition. It is a warning if the port "
            "has no such partner, and an error if its test broke off.",
        ),
    ),
)
