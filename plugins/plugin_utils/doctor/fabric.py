"""Adds to the dumps of `linkup fabric` what an inventory and the surveys of its hosts know."""

from collections.abc import Sequence

from ...module_utils.base.finding import ERROR, WARNING, Finding
from ..core.cluster import Cluster
from ..core.text import name_some
from ..sources.fabric_live import Walk
from ..subjects.opensm.api import Deployment
from ..subjects.opensm.routing import fallbacks
from ..subjects.topology.dumps.merge import guids_of
from ..subjects.topology.model import WHOLE_FABRIC, Fabric, count
from ..subjects.topology.naming import Owner


def port_owners(cluster: Cluster) -> dict[int, Owner]:
    """By port GUID: from the surveys, from the last provision, and from rdma_port_guids."""
    deployment = Deployment.of(cluster)
    return {
        int(guid, 16): Owner(host, deployment.known.port(guid).device or None)
        for host, guids in deployment.guids_of.items()
        for guid in guids
    }


def add_routing(fabrics: Sequence[Fabric], cluster: Cluster) -> None:
    """Only a master's log tells whether its routing engine fell back."""
    for host in cluster.hosts.values():
        for finding in fallbacks(host):
            [guid] = (int(port.guid or "0", 16) for port in host.survey.ports if port.name == finding.subject)
            for fabric in (fabric for fabric in fabrics if guid in guids_of(fabric)):
                fabric.other_findings.append(finding._replace(subject=f"{host.name} {finding.subject}"))


def unseen_ports(walk: Walk, fabrics: Sequence[Fabric]) -> Finding | None:
    """Such ports are on a fabric that could not be read, unless they are behind a switch that is reported."""
    if not walk.unseen:
        return None
    seen = f"no dump shows {count(len(walk.unseen), 'port')} with a link: {name_some(list(map(str, walk.unseen)))}"
    failed = next((place for place in walk.unseen if place in walk.failures), None)
    fix = f"on {failed}, {walk.failures[failed]}" if failed else "run again with --limit on some of these hosts"
    severity = WARNING if any(fabric.silent for fabric in fabrics) else ERROR
    return Finding("fabric-partial", WHOLE_FABRIC, seen, "a dump of each fabric", fix, severity)
