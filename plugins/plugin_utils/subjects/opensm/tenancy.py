"""Keeps tenants off the subnet managers, whose ports can reach every other tenant."""

from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ....module_utils.subjects.opensm import codes
from ...core.cluster import Cluster
from ...core.subject import Fault
from ...core.text import name_some
from .deployment import Deployment
from .members import partitions_stated, sm_hosts

FAULTS = (
    Fault(
        "tenant-on-manager",
        "A partition includes a subnet manager, and there are other partitions. The master's port is a full member of "
        "the default partition, so whoever uses that host reaches the ports of every tenant. A standby does so once "
        "it takes over. The partitions stay as they are until that host leaves the partition, or the partition has "
        "trusted: true.",
    ),
)


def untrusted_partitions(deployment: Deployment) -> Iterator[tuple[str, list[str]]]:
    """Each SM host with the untrusted partitions that it is in. Only a limited default partition isolates them."""
    default, *tenants = deployment.partitions
    if len(tenants) < 2 or default.keywords.get(codes.ALL) != codes.LIMITED:
        return
    for name in sm_hosts(deployment.cluster.inventory):
        guids = deployment.guids_of.get(name, ())
        names = [
            resolved.partition.name
            for resolved in tenants
            if not resolved.partition.trusted and (resolved.membership(name, guids) or codes.SELF in resolved.keywords)
        ]
        if names:
            yield name, names


def untrusted_tenants(deployment: Deployment) -> Iterator[tuple[str, Finding]]:
    for name, names in untrusted_partitions(deployment):
        seen = f"the subnet manager {name} is in {name_some(names)}, and as master it reaches all other tenants"
        fix = f"take {name} out of {name_some(names)}, or set trusted: true there if its users may reach the others"
        yield name, Finding("tenant-on-manager", WHOLE_HOST, seen, "no tenant on a subnet manager", fix)


def tenants_on_sms(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    if partitions_stated(cluster.inventory) and not cluster.hosts.keys().isdisjoint(sm_hosts(cluster.inventory)):
        yield from (
            (name, finding) for name, finding in untrusted_tenants(Deployment.of(cluster)) if name in cluster.hosts
        )
