"""What differs between the wanted interfaces and the host. The plan, check mode and the real run all ask here."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ...base.files import FileChange
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import Port
from ...devices.selection import PortRequest
from . import troubles
from .facts import Facts
from .interface import FORMAT, Interface, is_newer
from .managers.base import Manager
from .managers.choice import AUTO, MANAGERS, choose_manager
from .request import Request, host_part
from .resolve import other_owner, resolve


class Wish(NamedTuple):
    requests: Sequence[Request]
    ports: Sequence[PortRequest] = ()
    manager: str = AUTO
    adopt: bool = False


class Work(NamedTuple):
    """`retired` are the recorded interfaces that go or change, and `started` the wanted ones to bring up anew.

    `adopted` says who had each interface that is taken over. `bounced` are others' children of a started parent.
    """

    manager: Manager
    wanted: List[Interface]
    retired: List[Interface]
    started: List[Interface]
    files: List[FileChange]
    adopted: Dict[str, str]
    bounced: List[str]

    def successor(self, old: Interface) -> Optional[Interface]:
        """The wanted interface that goes on with the same link."""
        guid = (self.manager.facts.holder_of(old) or old).guid
        same = (new for new in self.wanted if (new.guid, new.pkey) == (guid, old.pkey))
        return next(
            (new for new in same if not old.is_child or (new.name, new.manager) == (old.name, old.manager)), None
        )

    def actions(self) -> List[str]:
        return [
            *(f"remove {old.name} ({troubles.spell(old)})" for old in self.retired if not self.successor(old)),
            *(f"take over {name}, which {owner}" for name, owner in self.adopted.items()),
            *(f"configure {new.name} through {self.manager.title}: {troubles.spell(new)}" for new in self.started),
            *(f"interrupt {name}, which goes down with its parent" for name in self.bounced),
        ]

    def describe(self) -> List[str]:
        return self.actions() or [f"{'write' if file.after else 'remove'} {file.path}" for file in self.files]


def compare(wish: Wish, ports: Sequence[Port], facts: Facts) -> Work:
    _refuse_newer_files(facts)
    # Whatever is removed names its own manager, so none needs to be found for that.
    manager = choose_manager(facts, wish.manager) if wish.requests else Manager(facts)
    wanted = resolve(wish.requests, ports, wish.ports, manager)
    texts: Dict[str, str] = {}
    adopted = {}
    for interface in wanted:
        own = manager.files(interface, wanted)
        texts.update(own)
        _refuse_taken(interface, facts, ports)
        owner = _previous_owner(interface, list(own), manager, ports, wish.adopt)
        if owner:
            adopted[interface.name] = owner
    files = [
        FileChange(path, facts.files.get(path), texts.get(path))
        for path in sorted({*facts.files, *texts})
        if facts.files.get(path) != texts.get(path)
    ]
    kept = [old for old in facts.recorded if old in wanted and facts.holder_of(old) == facts.link_of(old)]
    retired = [old for old in facts.recorded if old not in kept]
    fresh = [new for new in wanted if new not in kept or troubles.shortfall(new, facts, ports)]
    parents = (each for each in (*fresh, *retired) if not each.is_child)
    bouncing = sorted({parent.guid for parent in parents if MANAGERS[parent.manager].bounces_children})
    known = {each.name for each in (*wanted, *retired)}
    started = [new for new in wanted if new in fresh or new.guid in bouncing]
    bounced = [link.name for guid in bouncing for link in facts.children_on(guid) if link.name not in known]
    return Work(manager, wanted, retired, started, files, adopted, bounced)


def _refuse_newer_files(facts: Facts) -> None:
    for path, text in facts.files.items():
        if is_newer(text):
            seen, fix = f"a newer Linkup wrote {path}", "upgrade Linkup on the controller"
            raise Refusal(Finding("ipoib-conflict", WHOLE_HOST, seen, f"format {FORMAT}", fix))


def _refuse_taken(interface: Interface, facts: Facts, ports: Sequence[Port]) -> None:
    """Refuses a name or an address that another interface of the host has, and will keep."""
    link, subject = facts.link_of(interface), troubles.port_name(ports, interface.guid)
    own = [facts.holder_of(old) for old in facts.recorded]
    if link is None and any(other.name == interface.name and other not in own for other in facts.links):
        seen = f"{interface.name} exists, but not on this port and partition"
        raise Refusal(Finding("ipoib-conflict", subject, seen, "a free name", f"ip link delete {interface.name}"))
    movable = {host_part(address) for old in facts.recorded for address in old.addresses}
    ips = set(map(host_part, interface.addresses)) - movable
    held = [(other.name, other.addresses or []) for other in facts.links if other != link]
    for name, addresses in (*held, *((other.name, other.addresses) for other in facts.other_links)):
        for ip in ips.intersection(map(host_part, addresses)):
            raise Refusal(troubles.duplicate(subject, f"{ip} is meant for {interface.name}, and {name} has it"))


def _previous_owner(
    interface: Interface, paths: Sequence[str], manager: Manager, ports: Sequence[Port], adopt: bool
) -> Optional[str]:
    facts = manager.facts
    link = facts.link_of(interface)
    # A pattern such as ib* does not show that someone means a child which does not exist.
    claims = [
        claim
        for claim in facts.claims
        if claim.path in paths or (claim.covers(link) if link else interface.name in claim.names)
    ]
    overwritten = [claim for claim in claims if claim.path in paths]
    record = facts.record_of(interface.guid, interface.pkey)
    # A record with no address is of a parent that was only brought up for its children.
    if record and not overwritten and (record.addresses or not interface.addresses):
        return None
    owner = f"is configured by {(overwritten or claims)[0].path}" if claims else link and other_owner(link, facts)
    if link and link.master:
        owner, fix = other_owner(link, facts), f"take it out of {link.master}, or out of rdma_ipoib"
    elif owner and claims and not manager.can_overrule_others:
        fix = f"remove it from {claims[0].path}, or from rdma_ipoib"
    elif owner and not adopt:
        fix = "set rdma_ipoib_adopt: true to take it over, or remove it from rdma_ipoib"
    else:
        return owner or None
    subject = troubles.port_name(ports, interface.guid)
    raise Refusal(Finding("ipoib-conflict", subject, f"{interface.name} {owner}", "an interface of Linkup's", fix))
