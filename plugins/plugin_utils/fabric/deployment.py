"""The partitions of a rack as they stand with all that is known of its hosts."""

from functools import cached_property

from ...module_utils.opensm.binding import is_managed_by_opensm
from ...module_utils.opensm.keys import ExpectedKeys, Mismatch
from ...module_utils.opensm.rules_file import Rule
from ...module_utils.survey.ports import Port
from ..rack import Rack
from . import known, members, render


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

    def mismatch(self, port: Port) -> Mismatch | None:
        """None also for a port whose keys say nothing."""
        if not (is_managed_by_opensm(port) and port.is_active and port.guid) or port.pkeys is None:
            return None
        return self.expected.mismatch(port.guid, port.lid == port.sm_lid, [int(key, 16) for key in port.pkeys])
