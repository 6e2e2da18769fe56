"""What differs between the wanted virtual functions and a host's. The plan, the rules and the module all ask here."""

from typing import Iterable, List, NamedTuple, Optional, Sequence

from ...base.finding import Finding, Refusal
from ...base.operations import WRITE, Change
from ...devices.adapters import Adapters
from ...devices.ports import NO_GUID, OWN_VFS
from ...devices.vfs import WantedVfs
from ...maintenance.vfs import MAKE, removal
from .facts import Facts, Function, Vf

UNAVAILABLE = "sriov-unavailable"
MISMATCH = "vfs-mismatch"
CONFIGURE, BIND = "configure-vfs", "bind-vfs"
# The policies as `ip` names them.
LINK_STATES = {"follow": "auto", "up": "enable", "down": "disable"}


class Work(NamedTuple):
    """For one physical function. With a `new_count`, all of its VFs are removed and made anew.

    The lists hold the numbers of the VFs that need their identity, their link policy, or their driver.
    """

    wanted: WantedVfs
    function: Function
    new_count: bool
    identities: List[int]
    links: List[int]
    binds: List[int]

    @staticmethod
    def anew(wanted: WantedVfs, function: Function) -> "Work":
        every = list(range(wanted.number))
        return Work(wanted, function, True, every, every, every if wanted.options.bind else [])

    @property
    def applied(self) -> Optional[str]:
        """What the host notes once the work is done."""
        wanted = self.wanted
        return f"{wanted.identity(0)} {wanted.options.link}" if wanted.number else None

    @property
    def disturbed(self) -> List[Vf]:
        """The VFs that go away, or that leave their driver for a moment."""
        return [vf for vf in self.function.vfs if self.new_count or (vf.driver and vf.number in self.identities)]

    def changes(self) -> List[Change]:
        pci, options, present = self.wanted.pci, self.wanted.options, len(self.function.vfs)
        changes = [removal(pci, present)] if self.new_count and present else []
        if self.new_count and self.wanted.number:
            changes.append(Change(MAKE, pci, f"make {self.wanted.number} VFs on {pci}"))
        if self.identities:
            kind = "GUID" if self.wanted.port.is_infiniband else "MAC"
            first = self.wanted.identity(self.identities[0])
            changes.append(Change(CONFIGURE, pci, f"set the {kind} of {self._name(self.identities)}, from {first}"))
        if self.links:
            changes.append(Change(CONFIGURE, pci, f"set the link of {self._name(self.links)} to {options.link}"))
        if self.binds:
            changes.append(Change(BIND, pci, f"bind {self._name(self.binds)} to the driver"))
        if not changes and self.applied != self.function.applied:
            changes.append(Change(WRITE, f"{OWN_VFS}/{pci}", f"write {OWN_VFS}/{pci}"))
        return changes

    def _name(self, numbers: Sequence[int]) -> str:
        return f"VF {spell(numbers)} of {self.wanted.pci}"


def compare(wanted: WantedVfs, facts: Facts, adapters: Adapters) -> Work:
    """A VF that is taken keeps what it has: libvirt and CNI plugins set identities of their own. Raises Refusal."""
    function = facts.functions.get(wanted.pci, Function())
    if wanted.number:
        _refuse_impossible(wanted, function, adapters)
    if len(function.vfs) != wanted.number:
        return Work.anew(wanted, function)
    free = [vf for vf in function.vfs if not vf.taken]
    work = Work(wanted, function, False, [], [], [])
    # Old kernels and old versions of ip do not show everything. Then the host's note has to do.
    is_noted = function.applied == work.applied
    stale = _with_stale_guid(wanted, free, adapters)
    identities = [
        vf.number
        for vf in free
        if vf.number in stale or (set(vf.identities) != {wanted.identity(vf.number)} if vf.identities else not is_noted)
    ]
    links = [vf.number for vf in free if (vf.link != LINK_STATES[wanted.options.link] if vf.link else not is_noted)]
    # A driver reads the identity only when it binds.
    binds = [vf.number for vf in free if (vf.number in identities if vf.driver else wanted.options.bind)]
    return work._replace(identities=identities, links=links, binds=binds)


def mismatch(work: Work, fix: str) -> Optional[Finding]:
    """The work that is left, as an error."""
    wanted, present = work.wanted, len(work.function.vfs)
    if work.new_count:
        seen = f"the port has {present} VFs"
    elif work.identities:
        seen = f"VF {spell(work.identities)}: not the GUID or MAC that Linkup gives"
    elif work.links:
        seen = f"VF {spell(work.links)}: the link policy is not {wanted.options.link}"
    elif work.binds:
        seen = f"VF {spell(work.binds)}: not bound to a driver"
    else:
        return None
    return Finding(MISMATCH, wanted.pci, seen, f"{wanted.number} VFs, as rdma_ports describes them", fix)


def spell(numbers: Iterable[int]) -> str:
    """Ascending numbers as ranges, such as 0-3, 7."""
    ranges: List[List[int]] = []
    for number in numbers:
        if ranges and ranges[-1][1] == number - 1:
            ranges[-1][1] = number
        else:
            ranges.append([number, number])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)


def _refuse_impossible(wanted: WantedVfs, function: Function, adapters: Adapters) -> None:
    pci, count = wanted.pci, f"{wanted.number} VFs"
    if any(pci in card.functions and card.family == "mlx4" for card in adapters.cards):
        seen = "a ConnectX-3 makes its VFs through the parameters of mlx4_core, which Linkup does not set"
        raise Refusal(Finding(UNAVAILABLE, pci, seen, count, "remove vfs from this port's entry in rdma_ports"))
    raise_limit = f"SRIOV_EN=True and NUM_OF_VFS={wanted.number} on the card, and reset it"
    if not function.limit:
        seen = "the port does not offer SR-IOV: it is off in the card's firmware or in the BIOS"
        raise Refusal(Finding(UNAVAILABLE, pci, seen, count, f"enable SR-IOV in the BIOS; set {raise_limit}"))
    if function.limit < wanted.number:
        seen = f"the card's firmware allows {function.limit} VFs"
        raise Refusal(Finding(UNAVAILABLE, pci, seen, count, f"set {raise_limit}"))
    if function.interface is None:
        seen = "the port has no network interface in the host's namespace, and its VFs are set up through that"
        fix = "modprobe ib_ipoib" if wanted.port.is_infiniband else "move the interface back to the host"
        raise Refusal(Finding(UNAVAILABLE, pci, seen, count, fix))


def _with_stale_guid(wanted: WantedVfs, vfs: Sequence[Vf], adapters: Adapters) -> List[int]:
    """The VFs whose driver bound before they got their identity. On Ethernet, the card derives a GUID from the MAC."""
    seen = {port.pci: port.node_guid for port in adapters.ports if port.node_guid}
    return [
        vf.number
        for vf in vfs
        if vf.pci in seen
        if (seen[vf.pci] != wanted.guid(vf.number) if wanted.port.is_infiniband else seen[vf.pci] == NO_GUID)
    ]
