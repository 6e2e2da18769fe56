"""Finds the ports to probe, and waits for them."""

import time
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ...base.finding import Finding, InvalidValue
from ...devices import cards, kinds, port_record
from ...devices.adapters import read_adapters
from ...devices.pcie import PcieLink
from ...devices.ports import KIND_ROWS, Port
from ...devices.selection import PortRequest, network_of, shortfalls, wanted_ports
from ...devices.unusable_ports import without_rdma
from ...evidence.evidence import Evidence
from ...evidence.live import collect
from ...evidence.rows import Texts
from ...evidence.scopes import DEVICES
from ...evidence.values import integer
from .addressing import RoceChoice
from .children import read_within
from .failures import THIS_PORT
from .link_checks import check_links

_VERBS = "/sys/class/infiniband_verbs"
_DEFAULT_TOS = "/sys/kernel/config/rdma_cm/{device}/ports/{port}/default_roce_tos"
# Not the survey's tables and counters: those are hundreds of files, and the probe asks libibverbs.
_FILES = (
    "fw_ver",
    "board_id",
    "node_guid",
    "node_type",
    "hca_type",
    "ports/*/phys_state",
    "ports/*/rate",
    "ports/*/gids/0",
)
_ROWS = (
    Texts((f"{_VERBS}/*/ibdev", *(f"{DEVICES}/*/{name}" for name in _FILES))),
    Texts((_DEFAULT_TOS.format(device="*", port="*"),)),
    *KIND_ROWS,
    *cards.ROWS,
    *port_record.ROWS,
)
_SECONDS_BETWEEN_LOOKS = 0.25
_A_WEEK = 7 * 24 * 3600


class Target(NamedTuple):
    """`node` is the path of the port's verbs device node, if the kernel has one. `pcie` is its narrowest link."""

    port: Port
    node: Optional[str]
    numa_node: Optional[int] = None
    pcie: PcieLink = PcieLink()
    roce: RoceChoice = RoceChoice()


class Found(NamedTuple):
    """`faults` are those that sysfs and the record show, before any byte is moved."""

    targets: List[Target]
    faults: List[Finding]


def check_seconds(name: str, seconds: Optional[float], least: float) -> None:
    if seconds is not None and not least <= seconds <= _A_WEEK:
        raise InvalidValue(f"{name}: {seconds:g} is out of range; give {least:g} to {_A_WEEK} seconds")


def find_targets(
    requests: Sequence[PortRequest], wait: float, timeout: float, recorded: Optional[bool] = None
) -> Found:
    """`recorded` adds the proven ports of the host's record. With neither that nor requests, the record decides."""
    found = read_within(wait + timeout, "the ports in sysfs", lambda: _wait_for_targets(requests, recorded, wait))
    return Found([_from_plain(target) for target in found["targets"]], [Finding(**each) for each in found["faults"]])


def _from_plain(target: Dict[str, Any]) -> Target:
    port = Port(**target["port"])._replace(gids=None, members=None)
    return Target(port, target["node"], target["numa_node"], PcieLink(**target["pcie"]), RoceChoice(**target["roce"]))


def _wait_for_targets(given: Sequence[PortRequest], recorded: Optional[bool], wait: float) -> Found:
    deadline = time.monotonic() + wait
    by_record_alone = recorded is None and not given
    while True:
        evidence = collect(_ROWS)
        found_cards, ports, left_out = read_adapters(evidence)
        record = port_record.read_record(evidence) if recorded or by_record_alone else None
        requests = port_record.implied_requests(record, ports) if by_record_alone else given
        located = port_record.locate(record, ports, requests)
        wanted = wanted_ports(ports, requests, located.present)
        all_there = ports and not located.missing and not shortfalls(ports, requests)
        if (all_there and all(each.port.is_active for each in wanted)) or time.monotonic() >= deadline:
            break
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    nodes = {evidence.value(f"{_VERBS}/{node}/ibdev"): f"/dev/infiniband/{node}" for node in evidence.children(_VERBS)}
    slots = {card.pci: (card.numa_node, card.bottleneck or card.pcie) for card in found_cards}
    targets = (Target(port, nodes.get(port.device), *slots.get(port.card or "", ())) for port, _, _ in wanted)
    return Found(
        [target._replace(roce=_own_choice(target.port, requests, evidence)) for target in targets],
        [*filter(None, [port_record.unusable(record)]), *check_links(found_cards, ports, requests, located, left_out)],
    )


def _own_choice(port: Port, requests: Sequence[PortRequest], evidence: Evidence) -> RoceChoice:
    """With the ToS that this host gives programs which use RDMA-CM."""
    tos = integer(evidence.value(_DEFAULT_TOS.format(device=port.device, port=port.port)))
    return RoceChoice(network_of(port, requests), (), tos or 0)


def as_configured(targets: Sequence[Target], addresses: Sequence[str], traffic_class: Optional[int]) -> List[Target]:
    """Gives RoCE ports the addresses to prefer, and a ToS in place of the host's own. Raises InvalidValue."""
    if traffic_class is not None and not 0 <= traffic_class <= 255:
        raise InvalidValue(f"traffic_class: {traffic_class} is out of range; give the ToS, from 0 to 255")
    given: Dict[str, Any] = {"addresses": list(map(_parse_address, addresses))}
    if traffic_class is not None:
        given["traffic_class"] = traffic_class
    return [target._replace(roce=target.roce._replace(**given)) for target in targets]


def _parse_address(text: str) -> str:
    import ipaddress  # Only here, to keep the probe's start quick.

    try:
        return str(ipaddress.ip_interface(text.strip()).ip)
    except ValueError:
        raise InvalidValue(f"addresses: {text!r} is not an IP address; write one such as 10.1.0.5") from None


def obstacle(target: Target) -> Optional[Finding]:
    """Why the port cannot even be tried."""
    port = target.port
    if port.kind in kinds.WITHOUT_RDMA:
        return without_rdma(port)
    # Asking libibverbs would make the kernel load ib_uverbs, and a probe changes nothing.
    if target.node is None:
        seen = f"the kernel has no verbs device for {port.device}"
        return Finding("uverbs-missing", THIS_PORT, seen, "a verbs device", "modprobe ib_uverbs")
    if not port.is_active:
        fix = "start a subnet manager, or read its log" if port.has_link else "check the cable and the far end"
        return Finding("probe-failed", THIS_PORT, f"the port is {port.state or 'in an unknown state'}", "ACTIVE", fix)
    return None


def interface_of(device: str, port: int, gid_index: int) -> str:
    """The network interface of a RoCE port's GID. Empty on InfiniBand, where the file cannot be read."""
    path = f"{DEVICES}/{device}/ports/{port}/gid_attrs/ndevs/{gid_index}"
    return collect((Texts((path,)),), with_cards=False).value(path) or ""


def about(target: Target, finding: Finding) -> Finding:
    return finding._replace(subject=finding.subject or target.port.name)
