"""What RoCE adds to a run."""

from ....module_utils.network import links, routing
from ....module_utils.subjects.roce.facts import TOPIC
from ....module_utils.subjects.roce.guards import CUTS_CONNECTION
from ...core.pending import RolloutHooks
from ...core.settings import Settings
from ...core.stage import Stage
from ...core.subject import Subject
from . import checks, plan, qos_rules, rules
from .faults import FAULTS
from .forecast import fixes
from .variables import RoceSettings


def _topics(settings: Settings) -> list[str]:
    own = RoceSettings.of(settings)
    return [links.TOPIC, routing.TOPIC, TOPIC] if own.roce_is_set or own.wanted_qos else []


SUBJECT = Subject(
    name="roce",
    settings=RoceSettings,
    checks=(checks.addresses_differ, checks.entries_name_ports),
    topics=_topics,
    stages=(
        Stage(
            name=plan.STAGE,
            title="Configure the RoCE rails and their QoS",
            after="opensm-restore",
            tag="roce",
            role="roce",
            about="Runs M(linkup.rdma.roce_qos) and M(linkup.rdma.roce) on the hosts that differ from O(rdma_roce_qos) "
            "and O(rdma_roce). A change of PFC on a link in use is left to the rollout, in the role firmware.",
            also_reads=("activation_wait",),
            fails_on="own-rules",
        ),
    ),
    planners=(plan.plan_roce,),
    rollout=RolloutHooks(pending=plan.pending, harmless=(CUTS_CONNECTION,)),
    fixes=fixes,
    host_rules=(
        rules.differences,
        rules.rails_without_link,
        rules.unconfirmed,
        qos_rules.differences,
        qos_rules.pfc_without_tos,
        qos_rules.pasted_owners,
    ),
    cluster_rules=(rules.duplicates, rules.mtus),
    faults=FAULTS,
)
