"""Checks that the members of the partitions are known, and that their ports can take the P_Keys."""

from collections.abc import Iterator, Sequence

from ....module_utils.base.finding import WARNING, WHOLE_HOST, Finding
from ....module_utils.base.hardware import MODELS
from ....module_utils.devices.selection import shortfalls
from ....module_utils.subjects.opensm import codes, layouts
from ....module_utils.subjects.opensm.binding import is_managed_by_opensm
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ....module_utils.subjects.opensm.rules_file import Rule
from ....module_utils.subjects.opensm.wanted import is_ours
from ...core.cluster import Host
from ...core.plan import Plan
from ...core.text import name_some
from . import running
from .deployment import Deployment
from .member_ports import MemberPort, member_ports
from .rules import duplicate_guids
from .tenancy import untrusted_tenants
from .work import Work

# Every later card takes 4096 bytes.
_SMALL_MTU_MODELS = {model.name: 2048 for model in MODELS.values() if model.family == "mthca"}


def check_members(plan: Plan, deployment: Deployment, works: Sequence[Work], pending: set[str], fresh: bool) -> bool:
    """Adds the members' problems to the plan. Returns whether they block a change of the partitions."""
    if not works:
        return False
    cluster, sm_host = deployment.cluster, works[0].host.name
    for finding in (*without_full_member(deployment), *_node_guids(deployment), *_disabled_unknown(deployment)):
        plan.refuse(sm_host, finding)
    if deployment.remembered:
        plan.note(sm_host, f"keep the last known GUIDs of {name_some(deployment.remembered)}, not reached by this run")

    changing = any(work.changes_partitions for work in works)
    if changing and (missing := [f"{name} {port.label}" for name, port in deployment.missing_ports]):
        plan.note(sm_host, f"keep the place of {name_some(missing)}, which the survey does not show")

    # Linkup's own file lists no port of a host that Linkup has never seen. Someone else's may.
    all_known = all(_has_own_file_and_memory(work) for work in works)
    suspects = deployment.required_unknown if all_known else deployment.never_known
    at_risk = bool(suspects) and any(_drops_unclaimed_port(work.host, deployment) for work in works)
    unknown = suspects if at_risk else deployment.required_unknown
    if not at_risk and (later := [member for member in unknown if member in pending]):
        plan.note(sm_host, f"add {name_some(later)} to the partitions once their ports are up")
        unknown = [member for member in unknown if member not in pending]
    if unknown:
        plan.refuse(sm_host, never_known(unknown, deployment))
    # A new fabric does not wait for a dead host, which has no key to lose.
    dead_only = all(member in cluster.lost or member in cluster.hosts for member in unknown)
    waits = bool(unknown) and not (fresh and dead_only)

    # Two hosts with one GUID would each get the other's partitions.
    twins = duplicate_guids(cluster) if deployment.stated else ()
    misfits = [*_misfits(deployment), *_doubtful_names(deployment, works[0].host), *twins] if changing else []
    untrusted = list(untrusted_tenants(deployment))
    for member, finding in (*misfits, *untrusted):
        plan.refuse(member if member in cluster.hosts else sm_host, finding)
    return at_risk or waits or bool(misfits or untrusted)


def never_known(names: list[str], deployment: Deployment) -> Finding:
    unseen = [name for name in names if name not in deployment.guids_of]
    unnamed = [name for name in names if name in deployment.guids_of]
    problems = [
        unseen and f"has never seen the port GUIDs of {name_some(unseen)}, which rdma_partitions lists",
        unnamed and f"does not know which GUIDs of {name_some(unnamed)} are the ports that rdma_partitions names",
    ]
    fix = "include the host in one run while it is up, or write its GUIDs in rdma_port_guids"
    asked = (
        resolved.partition.ports for resolved in deployment.partitions if not resolved.hosts.keys().isdisjoint(names)
    )
    if port_names := next(filter(None, asked), None):
        fix += f", as in {{{port_names[0]}: [GUID, ...]}}"
    seen = f"Linkup {', and '.join(problem for problem in problems if problem)}"
    return Finding("member-guids-unknown", WHOLE_HOST, seen, "the GUIDs of every member", fix)


def without_full_member(deployment: Deployment) -> Iterator[Finding]:
    names = [
        resolved.partition.name
        for resolved in deployment.partitions
        if {*resolved.hosts.values(), *resolved.guids.values(), *resolved.keywords.values()} <= {codes.LIMITED}
    ]
    if names:
        seen = f"no full member in {name_some(names)}, and limited members cannot talk to each other"
        fix = "list at least one member under full"
        yield Finding("partition-no-full-member", WHOLE_HOST, seen, "a full member", fix, WARNING)


def _node_guids(deployment: Deployment) -> Iterator[Finding]:
    """Warns of node GUIDs among the members, which opensm silently ignores. On some cards both GUIDs are equal."""
    if not any(resolved.guids for resolved in deployment.partitions):
        return
    ports = [port for host in deployment.cluster.hosts.values() for port in host.survey.ports if port.is_infiniband]
    meant = {port.node_guid: port.guid for port in ports}
    listed = {guid for resolved in deployment.partitions for guid in resolved.guids} - {port.guid for port in ports}
    if wrong := sorted(listed.intersection(meant)):
        seen = f"rdma_partitions lists {name_some(wrong)}, the GUID of a card and of no port, which opensm ignores"
        fix = f"list the host by its name, or its port's GUID, such as {meant[wrong[0]]}"
        yield Finding("member-not-a-port", WHOLE_HOST, seen, "port GUIDs", fix, WARNING)


def _disabled_unknown(deployment: Deployment) -> Iterator[Finding]:
    """Warns of a disabled, unknown host that is listed by name. In a group, it may just be a host with no card."""
    listed = {
        name for resolved in deployment.partitions for names in resolved.partition.listed.values() for name in names
    }
    for name in sorted(listed.intersection(deployment.cluster.inventory.disabled) - deployment.guids_of.keys()):
        seen = f"rdma_partitions lists {name}, which gets no key: it has rdma_enabled: false, and no run has seen it"
        fix = "write its GUIDs in rdma_port_guids, or take it out of the partition"
        yield Finding("member-guids-unknown", name, seen, "the GUIDs of every member", fix, WARNING)


def _has_own_file_and_memory(work: Work) -> bool:
    files = OPENSM_FACTS.of(work.host.survey).files
    return is_ours(files.get(work.difference.layout.partitions, "")) and layouts.KNOWN_GUIDS in files


def _drops_unclaimed_port(sm_host: Host, deployment: Deployment) -> bool:
    """Whether the change removes a port of no known host. It may belong to a member whose GUIDs are unknown."""
    meaning = running.meaning_on(sm_host)
    if meaning is None:
        return True
    claimed = {port.guid for ports in deployment.ports_of.values() for port in ports if port.name_is_known}
    kept = {(rule.key, member) for rule in deployment.rules for member in rule.members}
    return any(
        member.startswith("0x") and member not in claimed and (key, member) not in kept
        for key, members in meaning.members.items()
        for member in members
    )


def _doubtful_names(deployment: Deployment, sm_host: Host) -> Iterator[tuple[str, Finding]]:
    """The ports that would join or leave a partition by an entry of rdma_ports that may mean another port."""
    deployed, earlier = (running.meaning_on(sm_host) or running.Meaning({})).members, _before_the_loss(deployment)
    for resolved in deployment.partitions[1:]:
        members = deployed.get(resolved.partition.pkey, {})
        for host in filter(None, map(deployment.cluster.hosts.get, resolved.hosts)):
            for port in deployment.ports_of.get(host.name, ()):
                joins, was = resolved.takes(port), earlier.get(port.guid, port)
                if joins == (port.guid in members) or port.guid in resolved.guids:
                    continue
                if resolved.takes(was) != joins:
                    doubt = f"only because a card is missing, and rdma_ports no longer takes it for {was.label}"
                elif not (joins and resolved.partition.ports and (doubt := _beyond_count(host, port))):
                    continue
                seen = f"the port would {'join' if joins else 'leave'} {resolved.partition.name!r}, {doubt}"
                fix = "refit or replace the card, or match these ports by pci in rdma_ports"
                yield host.name, Finding("member-guids-unknown", port.label, seen, "the ports that are meant", fix)


def _before_the_loss(deployment: Deployment) -> dict[str, MemberPort]:
    """By GUID, the ports of each host that misses a card, whose device name and even address another may now have."""
    copies = deployment.stored_copies
    stored = {guid: copy for copy in copies for guid in copy.places}
    earlier = {}
    for name, host in deployment.cluster.hosts.items():
        guids = set(deployment.known.hosts.get(name, ()))
        if guids - {port.guid for port in host.survey.ports}:
            ports = (stored[guid].port(guid) for guid in guids if guid in stored)
            earlier.update({port.guid: port for port in member_ports(host.settings, ports)})
    return earlier


def _beyond_count(host: Host, port: MemberPort) -> str:
    for unmet in shortfalls(host.survey.ports, host.settings.port_requests):
        if unmet.exactly and len(unmet.found) > unmet.exactly and any(each.guid == port.guid for each in unmet.found):
            return f"although rdma_ports wants {unmet}, and the host has {len(unmet.found)}"
    return ""


def _misfits(deployment: Deployment) -> Iterator[tuple[str, Finding]]:
    """The surveyed ports that cannot hold their keys, or cannot join an IPoIB network of theirs."""
    groups = {resolved.partition.pkey: resolved.partition.ipoib for resolved in deployment.partitions}
    for name, host in deployment.cluster.hosts.items():
        for port in host.survey.ports:
            if not (is_managed_by_opensm(port) and port.guid):
                continue
            slots, needed = (
                OPENSM_FACTS.of(host.survey).key_slots.get(port.name),
                len(deployment.expected.of(port.guid)),
            )
            if slots and needed > slots:
                seen = f"the port would need {needed} P_Keys, and its table holds {slots}"
                fix = f"take {name} out of {needed - slots} of its partitions"
                yield name, Finding("pkey-table-full", port.name, seen, f"at most {slots} P_Keys", fix)
            mtu, rate = _SMALL_MTU_MODELS.get(port.model or "", 4096), port.rate_gbps if port.has_link else None
            for rule, _ in deployment.expected.memberships(port.guid):
                group = groups[rule.key]
                if group and group.mtu > mtu:
                    yield name, _cannot_join(port.name, rule, "mtu", group.mtu, mtu, "bytes")
                # opensm's default rate is nobody's choice, and a link below it is broken, not misplanned.
                elif group and rate and group.rate > max(rate, codes.DEFAULT_RATE):
                    yield name, _cannot_join(port.name, rule, "rate", group.rate, rate, "Gb/s")


def _cannot_join(port: str, rule: Rule, key: str, asked: float, most: float, unit: str) -> Finding:
    seen = f"the IPoIB network of {rule.name} asks for {asked:g} {unit}, and the port has {most:g}"
    fix = f"lower ipoib.{key} of that partition to {most:g}, or take the port out of it"
    return Finding("partition-unjoinable", port, seen, f"at most {most:g} {unit}", fix)
