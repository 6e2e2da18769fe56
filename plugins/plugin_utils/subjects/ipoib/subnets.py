"""Finds the IP subnets whose addresses cannot talk to each other under the inventory's partitions."""

import ipaddress
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ....module_utils.network.interface import host_part
from ....module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ....module_utils.subjects.opensm.api import OPENSM_FACTS, codes, rules_file
from ...core.cluster import Cluster
from ...core.text import name_some
from ..opensm.api import Deployment, ResolvedPartition, as_sm_host, meaning_on, sm_hosts
from .endpoints import Endpoint, endpoints
from .networks import Networks
from .variables import IpoibSettings


class Cut(NamedTuple):
    """`hosts` are those whose rdma_ipoib has an address in the subnet. `keys` are of the partitions that its
    addresses are on."""

    finding: Finding
    hosts: frozenset[str]
    keys: frozenset[int]
    addresses_change: bool


def cuts(deployment: Deployment) -> Iterator[Cut]:
    if not deployment.stated:
        return
    networks = Networks(deployment.cluster.inventory)
    subnets: dict[str, list[Endpoint]] = {}
    for endpoint in endpoints(deployment, networks):
        subnets.setdefault(_subnet(endpoint.address), []).append(endpoint)
    for subnet, found in subnets.items():
        concerned = _concerned(found)
        if len({each.host for each in concerned}) > 1 and (finding := _cut(subnet, concerned, deployment, networks)):
            hosts = frozenset(each.host for each in concerned if each.in_inventory)
            keys = frozenset(each.after.key for each in concerned if each.after)
            yield Cut(finding, hosts, keys, any(each.changes for each in concerned))


def cuts_by_this_run(deployment: Deployment) -> list[Cut]:
    """The cuts that this run would cause or touch. An older one is an error, but holds nothing else back."""
    found = list(cuts(deployment))
    changed = _changed_keys(deployment) if found else set()
    return [cut for cut in found if cut.addresses_change or not changed.isdisjoint(cut.keys)]


def objections_to_partitions(cluster: Cluster) -> list[Finding]:
    """Why the subnet managers must not change the partitions in this run."""
    deployment = Deployment.of(cluster)
    return [cut.finding for cut in cuts_by_this_run(deployment)] or list(filter(None, [unseen_hosts(deployment)]))


def _changed_keys(deployment: Deployment) -> set[int]:
    """The P_Keys of the partitions that change. All of them, if the effect on hosts outside the run is unknown."""
    cluster, wanted = deployment.cluster, {rule.key: rule for rule in rules_file.parse(deployment.text)}
    changed = set()
    for host in filter(None, map(cluster.hosts.get, sm_hosts(cluster.inventory))):
        path = as_sm_host(host).layout.partitions if host.survey.system.family else ""
        deployed = rules_file.parse_if_ours(OPENSM_FACTS.of(host.survey).files.get(path))
        if deployed is None:
            return set(wanted)
        differing = [rule for rule in deployed if rule != wanted.get(rule.key)]
        if any(rule.group and (rule.index0 or rule.key not in wanted) for rule in differing):
            return set(wanted)
        changed |= {rule.key for rule in differing} | (wanted.keys() - {rule.key for rule in deployed})
    return changed


def unseen_hosts(deployment: Deployment) -> Finding | None:
    """The addresses of a host outside --limit may still be on the default partition, whatever the inventory says."""
    cluster = deployment.cluster
    in_run = cluster.hosts.keys() | cluster.lost.keys() | cluster.images.keys()
    unseen = [
        name
        for name, settings in cluster.inventory.hosts.items()
        if IpoibSettings.of(settings).ipoib and name not in in_run
    ]
    if not unseen or deployment.partitions[0].keywords.get(codes.ALL) != codes.LIMITED:
        return None
    present = (cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts)
    meanings = (meaning_on(host) for host in present if OPENSM_FACTS.of(host.first_survey).processes)
    defaults = (meaning.in_force.get(codes.DEFAULT_KEY, {}) for meaning in meanings if meaning)
    if not any(default.get(codes.ALL_CAS) == codes.FULL for default in defaults):
        return None
    seen = f"the default partition would become limited, and {name_some(unseen)} may still have addresses on it"
    fix = "make this one change without --limit, so that the same run moves the addresses"
    return Finding("ipoib-subnet-cut", WHOLE_HOST, seen, "every host with rdma_ipoib in the run", fix)


def _subnet(address: str) -> str:
    return str(ipaddress.ip_interface(address).network)


def _concerned(found: Sequence[Endpoint]) -> list[Endpoint]:
    """An address that the inventory does not list counts only if it is changed, or talks to one that counts."""
    counting = {each for each in found if each.in_inventory or _loses_something(each)}
    joined = {each.after.key for each in counting if each.after}
    held = {each.before for each in counting if each.before}
    held_keys = {each.key for each in held}

    def talks_to_one(other: Endpoint) -> bool:
        if other.before is None or (other.after and other.after.key in joined):
            return bool(other.after and other.after.key in joined)
        return other.before.key in held_keys if other.before.full else other.before._replace(full=True) in held

    return [each for each in found if each in counting or talks_to_one(each)]


def _loses_something(endpoint: Endpoint) -> bool:
    before, after = endpoint.before, endpoint.after
    return bool(before and after and (before.key != after.key or before.full > after.full))


def _cut(subnet: str, found: Sequence[Endpoint], deployment: Deployment, networks: Networks) -> Finding | None:
    by_key: dict[int | None, list[Endpoint]] = {}
    for each in found:
        by_key.setdefault(each.after.key if each.after else None, []).append(each)
    key = next(iter(by_key))
    if len(by_key) > 1 or key is None:
        where = (
            f"{_some(those)} on {networks.by_key[key].partition.name if key else 'a port that lacks the key'}"
            for key, those in by_key.items()
        )
        seen = f"{subnet} would be split between partitions: {'; '.join(where)}"
        fix = "give all its entries in rdma_ipoib the same partition, or give each partition a subnet of its own"
    else:
        resolved = networks.by_key[key]
        if _has_full_member(subnet, found, resolved, deployment):
            return None
        name = resolved.partition.name
        seen = f"{subnet} has only limited members of {name}, which cannot talk to each other: {_some(found)}"
        fix = f"list the servers under full in {name}, or give a full member an address in this subnet"
        if resolved is networks.default:
            fix = (
                "add a partition for this network with ipoib: true and these hosts under full (clients may be "
                "limited), and write partition: with its name in their rdma_ipoib; one run then moves the addresses"
            )
    if stuck := [each.host for each in found if each.stuck]:
        fix = f"first fix the error on {name_some(stuck)}, whose addresses this run cannot move; else {fix}"
    elif unlisted := [each.host for each in found if not each.in_inventory]:
        fix += f"; the addresses of {name_some(unlisted)} are not in rdma_ipoib, so list them there or remove them"
    return Finding("ipoib-subnet-cut", WHOLE_HOST, seen, "addresses of one subnet that reach each other", fix)


def _has_full_member(
    subnet: str, found: Sequence[Endpoint], resolved: ResolvedPartition, deployment: Deployment
) -> bool:
    """Clients that are limited need only reach a server that is full, and Linkup may not know the server's address."""
    if any(each.after and each.after.full for each in found):
        return True
    cluster, hosts = deployment.cluster, {each.host for each in found}
    full = {
        name
        for table in (resolved.keywords, resolved.guids, resolved.hosts)
        for name in table
        if table[name] != codes.LIMITED
    }
    # The master is full. Of two hosts that is enough, if no other host can become master.
    if codes.SELF in full and len(hosts) == 2 and hosts.issuperset(sm_hosts(cluster.inventory) or [""]):
        return True
    owners = {guid: name for name, guids in deployment.guids_of.items() for guid in guids}
    for server in (owners.get(member, member) for member in full - {codes.SELF, "ALL_SWITCHES"}):
        host, settings = cluster.hosts.get(server), cluster.inventory.hosts.get(server)
        if host is None:
            if settings is None or not IpoibSettings.of(settings).ipoib:
                return True
        # As on a bond of IPoIB interfaces.
        elif any(
            _subnet(each) == subnet for link in IPOIB_FACTS.of(host.survey).other_links for each in link.addresses
        ):
            return True
    return False


def _some(found: Sequence[Endpoint]) -> str:
    return name_some([f"{each.host} ({host_part(each.address)})" for each in found])
