"""What differs between the wanted interfaces and the host. The plan, check mode and the real run all ask here."""

import re
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence

from ..base.files import FileChange
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..base.operations import REMOVE, Change
from ..devices.ports import Port
from .backends.base import Backend
from .backends.choice import BACKENDS, choose_backend
from .facts import CONFLICT, UNSUPPORTED, NetworkFacts
from .findings import describe_interface, duplicate, misconfiguration, port_name
from .interface import FORMAT, NAME, Interface, host_part, is_newer
from .links import Link
from .routing import free_table

# The actions of the changes, besides WRITE and REMOVE. The target is an interface's name.
ADOPT = "adopt"
CONFIGURE = "configure"
INTERRUPT = "interrupt"


class Work(NamedTuple):
    """`retired` are the recorded interfaces that go or change, and `started` the wanted ones to bring up anew.

    `adopted` says who had each interface that is taken over. `bounced` are others' children of a started parent.
    """

    backend: Backend
    wanted: List[Interface]
    retired: List[Interface]
    started: List[Interface]
    files: List[FileChange]
    adopted: Dict[str, str]
    bounced: List[str]

    def successor(self, old: Interface) -> Optional[Interface]:
        """The wanted interface that goes on with the same link."""
        guid = (self.backend.facts.holder_of(old) or old).guid
        same = (new for new in self.wanted if (new.guid, new.tag) == (guid, old.tag))
        return next(
            (new for new in same if not old.is_child or (new.name, new.backend) == (old.name, old.backend)), None
        )

    def changed_links(self) -> List[Link]:
        facts = self.backend.facts
        links = [*map(facts.holder_of, self.retired), *map(facts.link_of, self.started)]
        paths = {file.path for file in self.files}
        for new in (each for each in self.wanted if each.is_ethernet):
            # The network manager applies a file that has changed, as when the parent gains a VLAN.
            if not paths.isdisjoint(self.backend.files(new, self.wanted)):
                links.append(facts.link_of(new))
        return list({link.name: link for link in links if link}.values())

    def interface_changes(self) -> List[Change]:
        gone, title = [old for old in self.retired if not self.successor(old)], self.backend.title
        return [
            *(Change(REMOVE, old.name, f"remove {old.name} ({describe_interface(old)})") for old in gone),
            *(Change(ADOPT, name, f"take over {name}, which {owner}") for name, owner in self.adopted.items()),
            *(
                Change(CONFIGURE, new.name, f"configure {new.name} through {title}: {describe_interface(new)}")
                for new in self.started
            ),
            *(Change(INTERRUPT, name, f"interrupt {name}, which goes down with its parent") for name in self.bounced),
        ]

    def changes(self) -> List[Change]:
        """The lines of the plan. Files are listed only if no interface changes."""
        return self.interface_changes() or [file.as_change() for file in self.files]


def backend_for(facts: NetworkFacts, asked: str, has_interfaces: bool) -> Backend:
    """The back end for the wanted interfaces. A removal needs none, since each record names its own."""
    _refuse_newer_files(facts)
    return choose_backend(facts, asked) if has_interfaces else Backend(facts)


def with_tables(
    interfaces: Sequence[Interface], needs_table: Callable[[Interface], bool], facts: NetworkFacts
) -> List[Interface]:
    """Numbers the routing tables. An interface keeps its number, so that adding one leaves the others alone.

    If only its slot differs from its record, the record stays, and the interface is not restarted.
    """
    taken = {*(each.table for each in facts.recorded), *(rule.table for rule in facts.rules or ())}
    found = []
    for interface in interfaces:
        record = facts.record_of(interface.guid, interface.tag)
        table = (record and record.table) or free_table(facts.subject, taken)
        numbered = interface._replace(table=table if needs_table(interface) else None)
        taken.add(numbered.table)
        same = (each for each in facts.recorded if each._replace(slot=numbered.slot) == numbered)
        found.append(next(same, numbered))
    return found


def compare_interfaces(wanted: List[Interface], backend: Backend, ports: Sequence[Port], adopt: bool) -> Work:
    """`wanted` has each parent before its children."""
    facts = backend.facts
    _refuse_unsupported(wanted, backend, ports)
    texts: Dict[str, str] = {}
    adopted = {}
    for interface in wanted:
        own = backend.all_files(interface, wanted)
        texts.update(own)
        _refuse_taken(interface, facts, ports)
        owner = _previous_owner(interface, list(own), backend, ports, adopt)
        if owner:
            adopted[interface.name] = owner
    files = [
        FileChange(path, facts.files.get(path), texts.get(path))
        for path in sorted({*facts.files, *texts})
        if facts.files.get(path) != texts.get(path)
    ]
    kept = [old for old in facts.recorded if old in wanted and facts.holder_of(old) == facts.link_of(old)]
    retired = [old for old in facts.recorded if old not in kept]
    fresh = [new for new in wanted if new not in kept or misconfiguration(new, facts, ports)]
    parents = (each for each in (*fresh, *retired) if not each.is_child)
    bouncing = sorted({parent.guid for parent in parents if BACKENDS[parent.backend].bounces_children})
    known = {each.name for each in (*wanted, *retired)}
    started = [new for new in wanted if new in fresh or new.guid in bouncing]
    bounced = [link.name for guid in bouncing for link in facts.children_on(guid) if link.name not in known]
    return Work(backend, wanted, retired, started, files, adopted, bounced)


def other_owner(link: Link, facts: NetworkFacts) -> Optional[str]:
    """Why this link counts as someone else's, or None."""
    claim = next((claim for claim in facts.claims if claim.covers(link)), None)
    if link.master:
        return f"is part of {link.master}"
    if claim:
        return f"is configured by {claim.path}"
    if link.addresses:
        return f"has {', '.join(link.addresses)}, which Linkup did not set"
    return "was not created by Linkup" if link.parent else None


def _refuse_unsupported(wanted: Sequence[Interface], backend: Backend, ports: Sequence[Port]) -> None:
    facts = backend.facts
    for interface in wanted:
        objection = backend.objection(interface) or _unusable_name(interface, wanted)
        if objection:
            seen = f"{backend.title} cannot configure {interface.name}: {objection}"
            fix = f"fix that, or choose another network manager with rdma_{facts.subject}_manager"
            subject = port_name(ports, interface.guid)
            raise Refusal(Finding(facts.code(UNSUPPORTED), subject, seen, describe_interface(interface), fix))


def _unusable_name(interface: Interface, interfaces: Sequence[Interface]) -> Optional[str]:
    # Names go into files that shells and udev read.
    if not (re.fullmatch(NAME, interface.name) and re.fullmatch(NAME, interface.parent)):
        return "its name or its parent's has more than letters, digits and _.-"
    if sum(other.name == interface.name for other in interfaces) > 1:
        return "two interfaces would get this name, since the parents' names are long"
    return None


def _refuse_newer_files(facts: NetworkFacts) -> None:
    for path, text in facts.files.items():
        if is_newer(text):
            seen, fix = f"a newer Linkup wrote {path}", "upgrade Linkup on the controller"
            raise Refusal(Finding(facts.code(CONFLICT), WHOLE_HOST, seen, f"format {FORMAT}", fix))


def _refuse_taken(interface: Interface, facts: NetworkFacts, ports: Sequence[Port]) -> None:
    """Refuses a name or an address that another interface of the host has, and will keep."""
    link, subject = facts.link_of(interface), port_name(ports, interface.guid)
    own = [facts.holder_of(old) for old in facts.recorded]
    if link is None and any(other.name == interface.name and other not in own for other in facts.links):
        seen = f"{interface.name} exists, but not with this port and P_Key or VLAN"
        raise Refusal(Finding(facts.code(CONFLICT), subject, seen, "a free name", f"ip link delete {interface.name}"))
    movable = {host_part(address) for old in facts.recorded for address in old.addresses}
    ips = set(map(host_part, interface.addresses)) - movable
    held = [(other.name, other.addresses or []) for other in facts.links if other != link]
    for name, addresses in (*held, *((other.name, other.addresses) for other in facts.other_links)):
        for ip in ips.intersection(map(host_part, addresses)):
            raise Refusal(duplicate(facts, subject, f"{ip} is meant for {interface.name}, and {name} has it"))


def _previous_owner(
    interface: Interface, paths: Sequence[str], backend: Backend, ports: Sequence[Port], adopt: bool
) -> Optional[str]:
    facts = backend.facts
    link = facts.link_of(interface)
    # A pattern such as ib* does not show that someone means a child which does not exist.
    claims = [
        claim
        for claim in facts.claims
        if claim.path in paths or (claim.covers(link) if link else interface.name in claim.names)
    ]
    overwritten = [claim for claim in claims if claim.path in paths]
    record = facts.record_of(interface.guid, interface.tag)
    # A record with no address is of a parent that was only brought up for its children.
    if record and not overwritten and (record.addresses or not interface.addresses):
        return None
    owner = f"is configured by {(overwritten or claims)[0].path}" if claims else link and other_owner(link, facts)
    if link and link.master:
        owner, fix = other_owner(link, facts), f"take it out of {link.master}, or out of rdma_{facts.subject}"
    elif owner and claims and not backend.can_overrule_others:
        fix = f"remove it from {claims[0].path}, or from rdma_{facts.subject}"
    elif owner and not adopt:
        fix = f"set rdma_{facts.subject}_adopt: true to take it over, or remove it from rdma_{facts.subject}"
    else:
        return owner or None
    subject = port_name(ports, interface.guid)
    raise Refusal(Finding(facts.code(CONFLICT), subject, f"{interface.name} {owner}", "an interface of Linkup's", fix))
