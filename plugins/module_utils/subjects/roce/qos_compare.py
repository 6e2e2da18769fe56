"""What differs between the wanted QoS and the ports. The plan, check mode, the real run and each boot all ask here."""

from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ...base.finding import ERROR, WARNING, Finding
from ...base.operations import Change
from ...devices.cards import Card
from ...devices.ports import Port
from ...network.facts import NetworkFacts
from ...network.links import NET, Link
from .api import SET_QOS
from .dcb import Dcb
from .facts import DEBUG, QosFacts, cm_tos_path, physical_interfaces, verbs_tos_path
from .qos import CNP_DSCP, LOSSLESS, Qos, default_priority

OWNED = "roce-dcbx-owned"
UNSUPPORTED = "roce-qos-unsupported"
_LINK_LOCAL = ("fe80:", "0000:0000:0000:0000:0000:ffff:a9fe:")


class Setting(NamedTuple):
    """One setting that differs. To set it, write `wanted` to `path`, or run `command`."""

    port: Port
    name: str
    seen: str
    wanted: str
    path: Optional[str] = None
    command: Sequence[str] = ()
    flaps: bool = False

    def __str__(self) -> str:
        return f"{self.name} is {self.seen}, not {self.wanted}"

    def as_change(self) -> Change:
        text = f"set {self.name} to {self.wanted} on {self.port.name} (now {self.seen})"
        return Change(SET_QOS, self.port.name, text + (", which takes the link down briefly" if self.flaps else ""))


class QosWork(NamedTuple):
    """`obstacles` say what Linkup cannot or will not set. The `settings` are safe without that."""

    settings: List[Setting]
    obstacles: List[Finding]

    def changes(self) -> List[Change]:
        return [setting.as_change() for setting in self.settings]

    def links(self, facts: NetworkFacts) -> List[Link]:
        """Those that the work changes."""
        guids = {setting.port.guid for setting in self.settings}
        return [link for link in facts.links if link.guid in guids and not link.parent]

    def interrupted(self, cards: Sequence[Card], facts: NetworkFacts) -> List[Port]:
        """The ports whose link would flap while something may use it."""
        flapping = {setting.port.name: setting.port for setting in self.settings if setting.flaps}
        return [port for port in flapping.values() if _may_be_in_use(port, cards, facts)]


def compare_qos(qos: Qos, ports: Sequence[Port], facts: QosFacts) -> QosWork:
    work = QosWork([], [])
    for port in ports:
        work.settings.extend((*_tos(qos, port, facts), *_congestion(qos, port, facts)))
        work.obstacles.extend(_unsupported(qos, port, facts))
        for name, dcb in _usable_dcb(port, facts).items():
            settings = list(_bridging(qos, port, name, dcb))
            if settings and (facts.lldpad or dcb.by_host is False):
                work.obstacles.append(_owned(port, settings, facts.lldpad))
            else:
                work.settings.extend(settings)
    return work


def spell_priorities(priorities: Optional[Sequence[int]]) -> str:
    return f"priority {', '.join(map(str, priorities))}" if priorities else "off"


def _usable_dcb(port: Port, facts: QosFacts) -> Dict[str, Dcb]:
    # For mlx4 the kernel keeps a table of DSCPs that the card never sees.
    return {} if (port.model or "").startswith(("ConnectX-2", "ConnectX-3")) else facts.dcb_of(port)


def _tos(qos: Qos, port: Port, facts: QosFacts) -> Iterator[Setting]:
    cm, verbs, wanted = facts.cm_tos(port), facts.verbs_tos(port), str(qos.tos)
    if cm != qos.tos:
        yield Setting(port, "the ToS of RDMA-CM", "not set" if cm is None else str(cm), wanted, cm_tos_path(port))
    if verbs != qos.tos and verbs_tos_path(port) in facts.files:
        yield Setting(
            port, "the ToS of verbs", "not set" if verbs is None else str(verbs), wanted, verbs_tos_path(port)
        )


def _congestion(qos: Qos, port: Port, facts: QosFacts) -> Iterator[Setting]:
    for name, path, value in _congestion_files(qos, port, facts):
        if facts.files[path] != str(value):
            yield Setting(port, name, facts.files[path], str(value), path)


def _congestion_files(qos: Qos, port: Port, facts: QosFacts) -> List[Tuple[str, str, int]]:
    """The vendor's files where they exist, or else those of the distribution's driver."""
    vendor = [
        (name, f"{NET}/{interface}/ecn/{file}", value)
        for interface in physical_interfaces(port)
        for name, file, value in (
            (f"ECN for receiving on priority {qos.priority}", f"roce_np/enable/{qos.priority}", 1),
            (f"ECN for sending on priority {qos.priority}", f"roce_rp/enable/{qos.priority}", 1),
            ("the DSCP of CNPs", "roce_np/cnp_dscp", qos.cnp_dscp),
            ("the priority of CNPs", "roce_np/cnp_802p_prio", qos.cnp_priority),
        )
    ]
    inbox = [
        ("the DSCP of CNPs", f"{DEBUG}/{port.pci}/cc_params/np_cnp_dscp", qos.cnp_dscp),
        ("the priority of CNPs", f"{DEBUG}/{port.pci}/cc_params/np_cnp_prio", qos.cnp_priority),
    ]
    return [each for each in vendor if each[1] in facts.files] or [each for each in inbox if each[1] in facts.files]


def _bridging(qos: Qos, port: Port, name: str, dcb: Dcb) -> Iterator[Setting]:
    # The first entry makes the card trust DSCP. None is ever deleted, since its DSCP would fall to priority 0.
    for dscp, priority in ((qos.dscp, qos.priority), (qos.cnp_dscp, qos.cnp_priority)):
        seen = (dcb.priorities or {}).get(dscp)
        if seen != priority:
            now = str(seen) if seen is not None else "not mapped" if dcb.priorities else "unused, as PCP is trusted"
            command = ["dcb", "app", "replace", "dev", name, "dscp-prio", f"{dscp}:{priority}"]
            yield Setting(port, f"the priority of DSCP {dscp}", now, str(priority), command=command)
    if qos.cable and dcb.cable and dcb.cable != qos.cable:
        command = ["dcb", "pfc", "set", "dev", name, "delay", str(qos.cable)]
        yield Setting(port, "the cable length", f"{dcb.cable} m", f"{qos.cable} m", command=command)
    pfc = [qos.priority] if qos.mode == LOSSLESS else []
    if dcb.pfc != pfc:
        command = ["dcb", "pfc", "set", "dev", name, "prio-pfc", "all:off", *(f"{each}:on" for each in pfc)]
        yield Setting(port, "PFC", spell_priorities(dcb.pfc), spell_priorities(pfc), command=command, flaps=True)


def _unsupported(qos: Qos, port: Port, facts: QosFacts) -> Iterator[Finding]:
    bridging, is_card = _usable_dcb(port, facts), bool(port.pci and not port.virtual)
    if not bridging and is_card:
        seen, fix = "its driver has no DSCP trust and PFC that Linkup can set", "leave the port out of rdma_roce_qos"
        if facts.dcb is None:
            seen, fix = "the program dcb is missing", "install iproute2 5.12 or later"
        yield Finding(UNSUPPORTED, port.name, seen, "DCB", fix, ERROR if qos.mode == LOSSLESS else WARNING)
    elif not bridging and qos.mode == LOSSLESS:
        seen = "it is a virtual function or a software device, so only its ToS is set, and not PFC"
        yield Finding(UNSUPPORTED, port.name, seen, "PFC", "set PFC on the physical port below it", WARNING)
    if qos.cable and any(not dcb.cable for dcb in bridging.values()):
        yield Finding(UNSUPPORTED, port.name, "the card takes no cable length", "a buffer", "remove cable", WARNING)
    is_default = (qos.cnp_dscp, qos.cnp_priority) == (CNP_DSCP, default_priority(CNP_DSCP))
    if is_card and not is_default and not _congestion_files(qos, port, facts):
        seen = "the marking of CNPs cannot be set: the driver has no file for it, or Secure Boot closes debugfs"
        fix = "store it in the card, as the settings CNP_DSCP_P1 and CNP_802P_PRIO_P1"
        yield Finding(UNSUPPORTED, port.name, seen, f"CNPs with DSCP {qos.cnp_dscp}", fix, WARNING)


def _owned(port: Port, settings: Sequence[Setting], lldpad: bool) -> Finding:
    owner, fix = "the card's firmware", "set LLDP_NB_DCBX_P1 (and _P2) to false in the card, and reset it"
    if lldpad:
        owner, fix = "lldpad", "disable lldpad.service and lldpad.socket"
    seen = f"{owner} owns DCBX, so Linkup leaves this as it is: {'; '.join(map(str, settings))}"
    return Finding(OWNED, port.name, seen, "what rdma_roce_qos says", f"correct it there or on the switch, or {fix}")


def _may_be_in_use(port: Port, cards: Sequence[Card], facts: NetworkFacts) -> bool:
    """A link is idle if nothing above it has an address, and it has no bond, bridge or virtual function."""
    links = [link for link in facts.links if link.guid == port.guid]
    return port.has_link and bool(
        any(not gid.gid.startswith(_LINK_LOCAL) for gid in port.gids or ())
        or any(link.addresses or link.master for link in links)
        or port.members
        or any(card.parent and card.parent == port.pci for card in cards)
    )
