"""The record on a host of the ports that provision has proven, and where each of them is now."""

import json
from typing import Any, Callable, Collection, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ..base.files import STATE_DIRECTORY
from ..base.finding import WHOLE_HOST, Finding
from ..base.plain import plain
from ..evidence.evidence import Evidence
from ..evidence.rows import Texts
from .kinds import DATA
from .ports import NO_GUID, Port
from .selection import UNUSED, Match, PortRequest, is_excluded

PATH = f"{STATE_DIRECTORY}/ports.json"
FORMAT = 1
LOOPBACK, FABRIC = "loopback", "fabric"

ROWS = (Texts((PATH,)),)


class RecordedPort(NamedTuple):
    """A port as it was when recorded. `min_rate`, `name` and `network` are the inventory's.

    `master` is the master SM's GUID. A port that `needs_peer` cannot talk to itself.

    `proof` is loopback or fabric, or None for a port that was never proven. `wanted` is None for a spare that would be
    wanted once it had a link. `ever_crossed` outlasts a proof that went back to loopback.

    The last three say where its cable went, for when the link is down.
    """

    device: str
    port: int
    connector: int
    pci: Optional[str] = None
    card: Optional[str] = None
    model: Optional[str] = None
    psid: Optional[str] = None
    guid: Optional[str] = None
    node_guid: Optional[str] = None
    link_layer: Optional[str] = None
    rate_gbps: Optional[float] = None
    min_rate: Optional[float] = None
    name: Optional[str] = None
    master: Optional[str] = None
    subnet_prefix: Optional[str] = None
    network: Optional[str] = None
    needs_peer: bool = False
    proof: Optional[str] = None
    wanted: Optional[bool] = None
    ever_crossed: bool = False
    switch: Optional[str] = None
    switch_port: Optional[str] = None
    switch_id: Optional[str] = None

    @property
    def must_work(self) -> bool:
        """Also a port that lacked only a peer: a site may never have one in a run."""
        return bool(self.proof or self.needs_peer)

    def as_port(self) -> Port:
        return Port(**{key: value for key, value in self._asdict().items() if key in Port._fields})


class InstalledProbe(NamedTuple):
    """`source` identifies the code that linkup-probe was built from. `sha256` is of the file, bytecode included."""

    source: str
    sha256: str


class Record(NamedTuple):
    """`problem` says why the file cannot be used."""

    ports: List[RecordedPort]
    probe: Optional[InstalledProbe] = None
    problem: Optional[str] = None

    def text(self) -> str:
        stored = {"format": FORMAT, "ports": plain(self.ports), "probe": plain(self.probe)}
        return json.dumps(stored, indent=1, sort_keys=True) + "\n"

    def summary(self) -> str:
        """One line for each port, for a diff."""
        return "".join(
            f"{port.as_port().name} {port.pci or ''} {port.guid or ''}: "
            + (f"{port.link_layer}, {port.rate_gbps or 0:g} Gb/s, {port.proof}\n" if port.proof else "not proven\n")
            for port in self.ports
            if port.wanted
        )


class Located(NamedTuple):
    """The proven ports that must still work: `present` by today's device/number, and those that are `missing`.

    The `displaced` are excluded only because they have moved to the address or the name of an excluded port.
    """

    present: Dict[str, RecordedPort]
    missing: List[RecordedPort]
    displaced: Dict[str, RecordedPort]


NEWER, DAMAGED, FORBIDDEN = "is from a newer Linkup", "is damaged", "cannot be read"
_FIXES = {
    NEWER: "upgrade Linkup on the controller",
    DAMAGED: f"check that no card or cable is missing, then delete {PATH} and provision",
    FORBIDDEN: f"run as root, or chmod a+rX {STATE_DIRECTORY} {PATH}",
}
_NUMBERS = ("port", "connector", "rate_gbps", "min_rate", "wanted", "needs_peer", "ever_crossed")


def read_record(evidence: Evidence) -> Optional[Record]:
    if PATH in evidence.texts:
        return parse_record(evidence.texts[PATH])
    return Record([], problem=FORBIDDEN) if evidence.exists(PATH) else None


def parse_record(text: str) -> Record:
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            return Record([], problem=NEWER)
        probe = stored.get("probe")
        installed = InstalledProbe(str(probe["source"]), str(probe["sha256"])) if probe else None
        return Record([_parse_port(port) for port in stored["ports"]], installed)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return Record([], problem=DAMAGED)


def _parse_port(stored: Dict[str, Any]) -> RecordedPort:
    given = {key: value for key, value in stored.items() if key in RecordedPort._fields and value is not None}
    if not all(isinstance(value, (int, float) if key in _NUMBERS else str) for key, value in given.items()):
        raise TypeError
    port = RecordedPort(**given)
    return port._replace(port=int(port.port), connector=int(port.connector))


def unusable(record: Optional[Record]) -> Optional[Finding]:
    if record is None or record.problem is None:
        return None
    seen = f"{PATH} {record.problem}, so a lost card or cable would go unseen"
    return Finding("port-record-unreadable", WHOLE_HOST, seen, "the record of proven ports", _FIXES[record.problem])


def locate(record: Optional[Record], ports: Sequence[Port], requests: Sequence[PortRequest]) -> Located:
    """A proven port stays wanted until the requests exclude it."""
    excluded = {port.name for port in ports if is_excluded(port, requests)}
    found, missing = _follow(record.ports if record else [], ports, excluded)
    # Once the kernel has given a lost port's name to the next card, that name no longer means the lost one.
    taken = {port.device for port in ports}
    lost = (each.as_port()._replace(device="" if each.device in taken else each.device) for each in missing)
    displaced = {
        port.name: then
        for port, then in ((port, found.get(port.name)) for port in ports if port.name in excluded)
        if then and then.must_work and (then.pci, then.device) != (port.pci, port.device)
        if not is_excluded(port._replace(pci=then.pci, card=then.card, device=then.device), requests)
    }
    return Located(
        {name: each for name, each in found.items() if each.must_work and name not in excluded},
        [each for each, port in zip(missing, lost) if each.must_work and not is_excluded(port, requests)],
        displaced,
    )


def implied_requests(record: Optional[Record], ports: Sequence[Port]) -> List[PortRequest]:
    """The requests of the last provision's inventory, for use where there is no inventory."""
    if record is None or not record.ports:
        return []
    found, missing = _follow(record.ports, ports, ())
    requests = []
    for port in ports:
        match, then = Match(device=(port.device,), port=(port.port,)), found.get(port.name)
        if then and then.wanted is False:
            requests.append(PortRequest(match, state=UNUSED))
        elif then and then.wanted:
            requests.append(PortRequest(match, min_rate=then.min_rate, name=then.name, network=then.network))
        elif port.has_link and not port.virtual and port.kind == DATA:
            requests.append(PortRequest(match))
    never_proven = (each for each in missing if each.wanted and not each.must_work and each.pci)
    return requests + [PortRequest(Match(pci=(each.pci or "",), port=(each.port,))) for each in never_proven]


def _follow(
    recorded: Sequence[RecordedPort], ports: Sequence[Port], excluded: Collection[str]
) -> Tuple[Dict[str, RecordedPort], List[RecordedPort]]:
    """Finds a card that has moved by its GUID, and one that was replaced by its slot. Also returns those not found.

    GUIDs go first, since the addresses of the other cards can shift when one falls off the bus.
    """
    free = {port.name: port for port in ports}
    # A bond takes the devices of its other members away, and is checked for each of them.
    proven = {each.pci for each in recorded if each.must_work}
    bonded = {member.pci for port in ports if port.pci in proven for member in port.members or ()}
    bonded -= {port.pci for port in ports}
    recorded = [each for each in recorded if each.pci not in bonded]
    # Proven ports choose first. A spare that was moved into the slot of one has replaced it.
    missing = sorted((each for each in recorded if each.wanted is not None), key=lambda each: not each.must_work)
    known = {key for each in recorded for key in (_identity(each.as_port()), _slot(each.as_port()))} - {None}
    found: Dict[str, RecordedPort] = {}

    def same_card(then: Port, now: Port) -> bool:
        return _identity(then) is not None and _identity(then) == _identity(now)

    def replaced(then: Port, now: Port) -> bool:
        return _slot(then) == _slot(now) and now.name not in excluded

    def replaced_and_moved(then: Port, now: Port) -> bool:
        is_new = known.isdisjoint((_identity(now), _slot(now))) and now.name not in excluded
        alike = (then.connector, then.link_layer) == (now.connector, now.link_layer)
        # Neither a virtual function nor a software device that was made since stands in for a card.
        return is_new and alike and (then.model == now.model or now.virtual is False)

    def assign(fits: Callable[[Port, Port], bool]) -> None:
        for each in list(missing):
            then = each.as_port()
            name = next((name for name, now in free.items() if fits(then, now)), None)
            if name:
                found[free.pop(name).name] = each
                missing.remove(each)

    assign(lambda then, now: same_card(then, now) and _slot(then) == _slot(now))
    assign(same_card)
    assign(replaced)
    assign(replaced_and_moved)
    return found, missing


def _identity(port: Port) -> Optional[Tuple[str, int]]:
    """By the node's GUID, since a port's own changes with its mode, and is absent while an Ethernet link is down."""
    return (port.node_guid, port.port) if port.node_guid and port.node_guid != NO_GUID else None


def _slot(port: Port) -> Tuple[str, int]:
    return port.pci or port.device, port.port
