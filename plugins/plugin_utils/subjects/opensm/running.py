"""What the partitions.conf of each running opensm means, whoever wrote it."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils.base.finding import WHOLE_HOST, Finding, InvalidValue
from ....module_utils.subjects.opensm import codes, guards, options
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ....module_utils.subjects.opensm.wanted import Wanted
from ...core.cluster import Cluster, Host
from ...core.text import name_some
from .importing.membership import NODE_TYPES, Player
from .importing.syntax import statements
from .importing.warnings import ParserWarnings
from .masters import as_sm_host, bound_guids

Members = dict[int, dict[str, str]]

OPEN: Members = {codes.DEFAULT_KEY: dict.fromkeys(NODE_TYPES, codes.FULL)}


class Meaning(NamedTuple):
    """What a partitions.conf means. `members` gives each key's members and their kinds, as the author meant them.

    `syntax_error` is why opensm drops the file. It is not `certain` if that depends on the bytes around the error.
    """

    members: Members
    syntax_error: str | None = None
    certain: bool = True

    @property
    def in_force(self) -> Members:
        return OPEN if self.syntax_error else self.members


def meaning_on(host: Host) -> Meaning | None:
    """The meaning of the file that this host's opensm reads. None if the survey lacks that file."""
    facts = OPENSM_FACTS.of(host.survey)
    if not host.survey.system.family:
        return None
    path = as_sm_host(host).layout.partitions
    for process in facts.processes or ():
        path = process.partitions or path
    if path in facts.no_partitions:
        return Meaning(OPEN)
    if path not in facts.files:
        return None
    meaning = meaning_of(facts.files[path])
    if not facts.vendor_unit and any(codes.ALL_VCAS in members for members in meaning.members.values()):
        # A master's own port shows whether this build is NVIDIA's after all.
        return meaning._replace(syntax_error=meaning.syntax_error or "only NVIDIA's opensm knows the member ALL_VCAS")
    return meaning


def would_open(host: Host, wanted: Wanted, cluster: Cluster) -> Finding | None:
    """Refuses an opensm without partitions that could become master and remove existing ones."""
    seen = as_sm_host(host)
    if "partition_config_file" in options.parse(wanted.options):
        return None
    own = meaning_of(seen.facts.files.get(seen.layout.partitions, "")).in_force
    rivals = [
        other.name
        for other in cluster.hosts.values()
        if other is not host and OPENSM_FACTS.of(other.survey).processes
        if (meaning := meaning_on(other)) is None or meaning.members not in (OPEN, own)
    ]
    if rivals:
        return guards.would_open(f"the opensm on {name_some(rivals)} has partitions that this host lacks")
    ports = ((other.name, port) for other in cluster.hosts.values() for port in other.survey.ports)
    holders = [name for name, port in ports if port.is_infiniband and guards.holds_partitions(port)]
    if holders and own == OPEN:
        return guards.would_open(f"ports of {name_some(list(dict.fromkeys(holders)))} have P_Keys of partitions")
    return None


def dropped_files(host: Host) -> Iterator[Finding]:
    meaning = meaning_on(host) if OPENSM_FACTS.of(host.survey).processes else None
    if meaning is None or meaning.syntax_error is None:
        return
    # A master's own port shows whether opensm has dropped the file. After a certain error, it will at the next sweep.
    mastered = [port for port in host.survey.ports if port.is_active and port.lid and port.lid == port.sm_lid]
    if meaning.certain or not any(map(guards.holds_partitions, mastered)):
        seen = f"opensm drops its whole partitions.conf, and joins every port to every other: {meaning.syntax_error}"
        fix = "linkup partitions --import FILE names each syntax error, and prints what was meant as variables"
        yield Finding("partitions-rejected", WHOLE_HOST, seen, "a file that opensm reads", fix)


def unequal_sms(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Finds standbys whose partitions differ from the master's. They would apply them on taking over."""
    running = {
        name: bound_guids(host) for name, host in cluster.hosts.items() if OPENSM_FACTS.of(host.survey).processes
    }
    by_guid = {guid: name for name, guids in running.items() for guid in guids}
    for name, guids in running.items():
        host = cluster.hosts[name]
        masters = (
            OPENSM_FACTS.of(host.survey).masters.get(port.name) for port in host.survey.ports if port.guid in guids
        )
        for master in sorted({by_guid.get(master.guid, name) for master in masters if master} - {name}):
            own, theirs = meaning_on(host), meaning_on(cluster.hosts[master])
            if own and theirs and own.members != theirs.members:
                seen = f"opensm stands by here with other partitions than the master, {master}"
                fix = (
                    "provision with all of subnet_managers in one run, or stop this one: systemctl disable --now opensm"
                )
                yield name, Finding("sm-partitions-differ", WHOLE_HOST, seen, "the same partitions.conf", fix)


@functools.lru_cache(maxsize=16)
def meaning_of(text: str) -> Meaning:
    warnings = ParserWarnings()
    player = Player(warnings)
    try:
        found = statements(text, warnings)
        for statement in found:
            player.play(statement)
    except InvalidValue as error:
        return Meaning({}, str(error))
    if not found:
        return Meaning(OPEN)
    members = {}
    for key, partition in player.partitions.items():
        kinds = {name: mention.kind for name, mention in partition.types.items()}
        exceptions = {
            port: mention.kind
            for port, mention in partition.ports.items()
            if mention.kind != kinds.get(codes.ALL_CAS) or port == codes.ALL_VCAS
        }
        if kinds or exceptions:
            members[key] = kinds | exceptions
    return Meaning(members, next(iter(warnings.syntax_errors), None), warnings.surely_dropped)
