"""A cluster's partitions, with each member resolved to its port GUIDs."""

from functools import cached_property

from ....module_utils.devices.ports import Port
from ....module_utils.subjects.opensm.binding import is_managed_by_opensm
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ....module_utils.subjects.opensm.keys import ExpectedKeys, Mismatch
from ....module_utils.subjects.opensm.rules_file import Rule
from ...core.cluster import Cluster
from . import known, members, render, vfs
from .member_ports import MemberPort, member_ports
from .variables import OpensmSettings


class Deployment:
    """Costs time for every port of the cluster, so planners and rules share one through `of`."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.stated = members.partitions_stated(cluster.inventory)
        self.partitions = members.resolve_partitions(cluster.inventory)
        self.stored_copies = cluster.once(known.stored_copies)
        self.known = cluster.once(known.known_guids)
        self.guids_of = known.port_guids(cluster, self.known)
        self.vfs = vfs.infiniband_vfs(cluster, self.known, self.partitions)
        vfs.add_to_partitions(self.partitions, self.vfs)

    @staticmethod
    def of(cluster: Cluster) -> "Deployment":
        return cluster.once(Deployment)

    def needed_options(self, position: int) -> dict[str, list[str]]:
        """What this SM host gets, unless rdma_sm_options says otherwise. The distribution's opensm rejects it."""
        if not self.vfs:
            return {}
        name = members.sm_hosts(self.cluster.inventory)[position]
        return {} if name in self.cluster.once(vfs.sms_without_virtualization) else vfs.VIRTUALIZATION

    @cached_property
    def known_text(self) -> str | None:
        return self.known.text() if any(self.known.hosts.values()) else None

    @cached_property
    def prefixes_in_use(self) -> list[int]:
        hosts = self.cluster.hosts.values()
        return sorted({prefix for host in hosts for prefix in OPENSM_FACTS.of(host.survey).prefixes.values()})

    @cached_property
    def mismatches(self) -> dict[tuple[str, str], Mismatch]:
        """By host and port, how the P_Keys differ from the inventory. Ports that are right are absent."""
        hosts = self.cluster.hosts.values() if self.stated else ()
        ports = ((host.name, port) for host in hosts for port in host.survey.ports)
        return {(name, port.name): found for name, port in ports if (found := self._mismatch(port))}

    @cached_property
    def ports_of(self) -> dict[str, list[MemberPort]]:
        hosts = self.cluster.inventory.hosts
        return {name: member_ports(hosts[name], map(self.known.port, guids)) for name, guids in self.guids_of.items()}

    @cached_property
    def rules(self) -> list[Rule]:
        return members.rules_of(self.partitions, self.ports_of)

    @cached_property
    def text(self) -> str:
        return render.partitions_conf(self.rules, vfs.with_vfs(self.guids_of, self.vfs))

    @cached_property
    def expected(self) -> ExpectedKeys:
        hosts = self.cluster.inventory.hosts
        options = (OpensmSettings.of(hosts[name]).sm_options for name in members.sm_hosts(self.cluster.inventory))
        return ExpectedKeys(self.rules, any(given.get("allow_both_pkeys") == ["TRUE"] for given in options))

    @cached_property
    def member_hosts(self) -> list[str]:
        return sorted({name for resolved in self.partitions for name in resolved.hosts})

    @property
    def never_known(self) -> list[str]:
        """The members whose GUIDs are not known, or not by the names that one of their partitions asks for."""
        by_name = {name for resolved in self.partitions if resolved.partition.ports for name in resolved.hosts}
        return [
            name
            for name in self.member_hosts
            if name not in self.guids_of
            or (name in by_name and not all(port.name_is_known for port in self.ports_of[name]))
        ]

    @property
    def required_unknown(self) -> list[str]:
        """`never_known` without the disabled hosts that were never seen, such as a login node in the group all."""
        hosts = self.cluster.inventory.hosts
        return [name for name in self.never_known if hosts[name].enabled or name in self.guids_of]

    @property
    def missing_ports(self) -> list[tuple[str, MemberPort]]:
        """The ports that surveyed members no longer show, and that keep their place."""
        listed = {member for rule in self.rules for member in rule.members}
        return [
            (name, port)
            for name in self.member_hosts
            if (host := self.cluster.hosts.get(name))
            for port in self.ports_of.get(name, ())
            if port.guid in listed and all(seen.guid != port.guid for seen in host.survey.ports)
        ]

    @property
    def remembered(self) -> list[str]:
        """The members that this run did not reach, and that keep their place."""
        absent = (name for name in self.member_hosts if name not in self.cluster.hosts and self.guids_of.get(name))
        return [name for name in absent if self.cluster.inventory.hosts[name].enabled]

    def _mismatch(self, port: Port) -> Mismatch | None:
        if not (is_managed_by_opensm(port) and port.is_active and port.guid) or port.pkeys is None:
            return None
        return self.expected.mismatch(
            port.guid, port.lid == port.sm_lid, [int(key, 16) for key in port.pkeys], bool(port.virtual)
        )
