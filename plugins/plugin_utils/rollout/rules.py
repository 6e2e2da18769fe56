"""What a rollout has left behind on a host, and the check of its variables."""

from collections.abc import Iterator

from ...module_utils.base.finding import WARNING, WHOLE_HOST, Finding
from ...module_utils.maintenance.cards import CARD_FACTS
from ...module_utils.maintenance.journal import DRAINED
from ..core.cluster import Host
from ..core.inventory import InvalidVariable, Inventory
from ..core.variable_types import suggestion
from .variables import RolloutSettings


def left_drained() -> Finding:
    fix = f"fix the host and run again, which resumes it once it is proven; or resume it yourself, and delete {DRAINED}"
    seen = "Linkup drained the host, and has not resumed it"
    return Finding("host-left-drained", WHOLE_HOST, seen, "a host in service", fix, WARNING)


def drained(host: Host) -> Iterator[Finding]:
    """With no resume command, the admin brings hosts back, and Linkup cannot know whether that has happened."""
    if CARD_FACTS.of(host.survey).drained and RolloutSettings.of(host.settings).activation_resume:
        yield left_drained()


def check_groups(inventory: Inventory) -> Iterator[InvalidVariable]:
    for host, settings in inventory.hosts.items():
        for group in RolloutSettings.of(settings).activation_apart:
            if group not in inventory.groups:
                near = suggestion(group, inventory.groups)
                advice = f"did you mean {near}?" if near else "add it, or remove the name"
                yield InvalidVariable(host, "rdma_activation_apart", f"the inventory has no group {group}; {advice}")
