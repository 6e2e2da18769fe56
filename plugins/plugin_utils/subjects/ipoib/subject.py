"""What IPoIB adds to a run."""

from ....module_utils.network import routing
from ....module_utils.network.links import TOPIC
from ...core.settings import Settings
from ...core.stage import Stage
from ...core.subject import Fault, Subject
from ..opensm.api import OPENSM_STAGE
from . import checks, rules
from .forecast import fixes
from .plan import STAGE, plan_ipoib
from .subnets import objections_to_partitions
from .variables import IpoibSettings

_UNFINISHED = ("ipoib-not-configured",)


def _topics(settings: Settings) -> list[str]:
    """Only a host with several interfaces can need routing tables."""
    return [TOPIC, routing.TOPIC][: len(IpoibSettings.of(settings).ipoib)]


SUBJECT = Subject(
    name="ipoib",
    settings=IpoibSettings,
    checks=(checks.addresses_differ, checks.port_names_are_known, checks.partitions_fit),
    topics=_topics,
    stages=(
        Stage(
            name=STAGE,
            title="Configure the IPoIB interfaces",
            after="opensm-restore",
            tag="ipoib",
            role="ipoib",
            about="Runs M(linkup.rdma.ipoib) on the hosts whose interfaces differ from O(rdma_ipoib).",
            also_reads=("partitions",),
            plans_again=False,
        ),
    ),
    planners=(plan_ipoib,),
    guards={OPENSM_STAGE: objections_to_partitions},
    fixes=fixes,
    host_rules=(rules.missing_interfaces, rules.failed_joins, rules.unsupported_modes, rules.differences_from_files),
    cluster_rules=(rules.differences_from_inventory, rules.cut_subnets, rules.duplicates, rules.mtus),
    faults=(
        Fault(
            "ipoib-missing",
            "An InfiniBand port has no IP interface, nearly always because ib_ipoib is not loaded. RDMA works without "
            "it, but not programs that connect by IP address. It is only a note where nothing configures IPoIB.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-not-member",
            "An address is on a partition, and its port is not among the GUIDs or the named ports of that partition.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-subnet-cut",
            "Under the inventory's partitions, addresses of one IP subnet cannot talk: they are on different "
            "partitions, or all on limited members of one. Most often the first tenant makes the default partition "
            "limited while NFS or Lustre runs on it. Neither the partitions nor these addresses are changed. Give the "
            "network a partition of its own; clients may be limited if a server is full.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-held",
            "A change of the interfaces waits for the partitions: the subnet managers were refused or have failed, or "
            "a working address would move to a key that the port does not have and this run does not give it.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-manager-unsupported",
            "No network manager that Linkup knows is running, or the one that is cannot express the interface.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-mode-unsupported",
            "Connected mode is asked of a driver that lacks it, as the enhanced IPoIB of ConnectX-4 and later does. "
            "The interface then stays down, or keeps a smaller MTU than its peers.",
            ("mtu-mismatch", *_UNFINISHED),
        ),
        Fault(
            "ipoib-conflict",
            "Something other than Linkup configures the interface: a file of the network manager, a bond, or a "
            "command. Linkup leaves it alone unless rdma_ipoib_adopt is set. A newer Linkup's files are never "
            "taken over: upgrade.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-address-duplicate",
            "Two interfaces have, or would have, one address. Connections then reach either host at random.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-cuts-connection",
            "The change would take down the interface over which Linkup reaches the host, so nothing was changed.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-join-failed",
            "The port is ACTIVE, but the interface cannot join its partition's broadcast group and so has no carrier. "
            "The partition lacks the ipoib flag, or asks for a higher rate or a larger MTU than the port has.",
            _UNFINISHED,
        ),
        Fault(
            "ipoib-not-configured",
            "An interface is absent or down, or lacks the address, mode or MTU that its entry or its file gives it.",
        ),
    ),
)
