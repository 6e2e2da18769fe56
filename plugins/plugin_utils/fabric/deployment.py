"""The partitions of a rack as they stand with all that is known of its hosts."""

from collections.abc import Iterator
from functools import cached_property

from ...module_utils.finding import WARNING, WHOLE_HOST, Finding
from ...module_utils.hardware import MODELS
from ...module_utils.opensm import codes
from ...module_utils.opensm.binding import is_managed_by_opensm
from ...module_utils.opensm.keys import ExpectedKeys, Mismatch
from ...module_utils.opensm.rules_file import Rule
from ...module_utils.survey.ports import Port
from ..rack import Rack
from ..text import name_some
from . import known, members, render

# Every later card takes 4096 bytes.
_SMALL_MTU_MODELS = {model.name: 2048 for model in MODELS.values() if model.family == "mthca"}


class Deployment:
    def __init__(self, rack: Rack) -> None:
        self.rack = rack
        self.stated = members.partitions_stated(rack.inventory)
        self.rosters = members.rosters(rack.inventory)
        self.known = known.known_guids(rack)
        self.guids_of = known.port_guids(rack, self.known)

    @cached_property
    def rules(self) -> list[Rule]:
        return members.rules_of(self.rosters, self.guids_of)

    @cached_property
    def text(self) -> str:
        return render.partitions_conf(self.rules, self.guids_of)

    @cached_property
    def expected(self) -> ExpectedKeys:
        hosts = self.rack.inventory.hosts
        options = (hosts[name].sm_options for name in members.managers(self.rack.inventory))
        return ExpectedKeys(self.rules, any(given.get("allow_both_pkeys") == ["TRUE"] for given in options))

    @cached_property
    def member_hosts(self) -> list[str]:
        return sorted({name for roster in self.rosters for name in roster.hosts})

    @property
    def never_known(self) -> list[str]:
        return [name for name in self.member_hosts if name not in self.guids_of]

    @property
    def remembered(self) -> list[str]:
        """The members that this run did not reach, and that keep their place."""
        return [name for name in self.member_hosts if name not in self.rack.hosts and self.guids_of.get(name)]

    def without_full_member(self) -> Iterator[Finding]:
        names = [
            roster.partition.name
            for roster in self.rosters
            if {*roster.hosts.values(), *roster.guids.values(), *roster.keywords.values()} <= {codes.LIMITED}
        ]
        if names:
            seen = f"no full member in {name_some(names)}, and limited members cannot talk to each other"
            fix = "list at least one member under full"
            yield Finding("partition-no-full-member", WHOLE_HOST, seen, "a full member", fix, WARNING)

    def node_guids(self) -> Iterator[Finding]:
        """opensm passes over a node's GUID without a word. On some cards it is the port's GUID as well."""
        ports = [port for host in self.rack.hosts.values() for port in host.survey.ports if port.is_infiniband]
        meant = {port.node_guid: port.guid for port in ports}
        listed = {guid for roster in self.rosters for guid in roster.guids} - {port.guid for port in ports}
        if wrong := sorted(listed.intersection(meant)):
            seen = f"rdma_partitions lists {name_some(wrong)}, the GUID of a card and of no port, which opensm ignores"
            fix = f"list the host by its name, or its port's GUID, such as {meant[wrong[0]]}"
            yield Finding("member-not-a-port", WHOLE_HOST, seen, "port GUIDs", fix, WARNING)

    def mismatch(self, port: Port) -> Mismatch | None:
        """None also for a port whose keys say nothing."""
        if not (is_managed_by_opensm(port) and port.is_active and port.guid) or port.pkeys is None:
            return None
        return self.expected.mismatch(port.guid, port.lid == port.sm_lid, [int(key, 16) for key in port.pkeys])

    def misfits(self) -> Iterator[tuple[str, Finding]]:
        """The surveyed ports that cannot hold their keys, or cannot join an IPoIB network of theirs."""
        groups = {roster.partition.pkey: roster.partition.ipoib for roster in self.rosters}
        for name, host in self.rack.hosts.items():
            for port in host.survey.ports:
                if not (is_managed_by_opensm(port) and port.guid):
                    continue
                slots, needed = host.survey.opensm.key_slots.get(port.name), len(self.expected.of(port.guid))
                if slots and needed > slots:
                    seen = f"the port would need {needed} keys, and its table holds {slots}"
                    fix = f"take {name} out of {needed - slots} of its partitions"
                    yield name, Finding("pkey-table-full", port.name, seen, f"at most {slots} keys", fix)
                mtu, rate = _SMALL_MTU_MODELS.get(port.model or "", 4096), port.rate_gbps if port.has_link else None
                for rule, _ in self.expected.memberships(port.guid):
                    group = groups[rule.key]
                    if group and group.mtu > mtu:
                        yield name, _cannot_join(port.name, rule, "mtu", group.mtu, mtu, "bytes")
                    # opensm's default rate is nobody's choice, and a link below it is broken, not misplanned.
                    elif group and rate and group.rate > max(rate, codes.DEFAULT_RATE):
                        yield name, _cannot_join(port.name, rule, "rate", group.rate, rate, "Gb/s")


def never_known(names: list[str]) -> Finding:
    return Finding(
        "member-guids-unknown",
        WHOLE_HOST,
        f"Linkup has never seen the port GUIDs of {name_some(names)}, which rdma_partitions lists",
        "the GUIDs of every member",
        "include the host in one run while it is up, or write its GUIDs in rdma_port_guids",
    )


def _cannot_join(port: str, rule: Rule, key: str, asked: float, most: float, unit: str) -> Finding:
    seen = f"the IPoIB network of {rule.name} asks for {asked:g} {unit}, and the port has {most:g}"
    fix = f"lower ipoib.{key} of that partition to {most:g}, or take the port out of it"
    return Finding("partition-unjoinable", port, seen, f"at most {most:g} {unit}", fix)
