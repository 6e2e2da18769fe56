"""Says what has changed on each host since an earlier capture."""

from collections.abc import Iterator, Mapping

from ...module_utils.base.finding import INFO, WARNING, WHOLE_HOST, Finding
from ...module_utils.devices.cards import Card
from ...module_utils.devices.ports import Port
from ...module_utils.devices.survey import Survey
from ...module_utils.subjects.drivers.facts import DRIVER_FACTS
from ...module_utils.subjects.opensm.facts import OPENSM_FACTS
from ..core.cluster import Cluster
from ..subjects.baseline.subject import CODE

_FIX = "undo the change or, if it was meant, take a new baseline with linkup capture"

# None is unknown, and so never a change.
Traits = Mapping[str, object]


def changes_since(baseline: Cluster, cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    for name, host in cluster.hosts.items():
        if name not in baseline.hosts:
            yield name, Finding(CODE, WHOLE_HOST, "the baseline has no evidence of this host", "a baseline", _FIX, INFO)
            continue
        for subject, changes in _changes(baseline.hosts[name].survey, host.survey):
            if changes:
                yield name, Finding(CODE, subject, "; ".join(changes), "as in the baseline", _FIX, WARNING)


def _changes(then: Survey, now: Survey) -> Iterator[tuple[str, list[str]]]:
    old_cards, cards = ({card.pci: card for card in survey.cards} for survey in (then, now))
    # A paste has no PCI address, and a device's name is the next best thing.
    by_address = all(port.pci for port in (*then.ports, *now.ports))
    old_ports, ports = (
        {f"{port.pci} port {port.port}" if by_address else port.name: port for port in survey.ports}
        for survey in (then, now)
    )
    yield (
        WHOLE_HOST,
        [
            *_differences(_host_traits(then), _host_traits(now)),
            *_members("package", DRIVER_FACTS.of(then).packages, DRIVER_FACTS.of(now).packages),
            *(f"card {pci} is gone" for pci in old_cards if now.all_cards and pci not in cards),
            *(f"card {pci} is new" for pci in cards if then.all_cards and pci not in old_cards),
            *(f"{port.name} is gone" for key, port in old_ports.items() if now.all_ports and key not in ports),
            *(f"{port.name} is new" for key, port in ports.items() if then.all_ports and key not in old_ports),
        ],
    )
    for pci in (pci for pci in cards if pci in old_cards):
        yield pci, _differences(_card_traits(old_cards[pci]), _card_traits(cards[pci]))
    # Counters start again at each boot.
    same_boot = then.system.boot_id == now.system.boot_id
    for old, port in ((old_ports[key], port) for key, port in ports.items() if key in old_ports):
        changes = _differences(_port_traits(old, then), _port_traits(port, now))
        yield port.name, [*changes, *(_new_errors(old, port) if same_boot else ())]


def _differences(then: Traits, now: Traits) -> list[str]:
    return [
        f"{name} was {then[name]}, is {value}"
        for name, value in now.items()
        if None not in (then[name], value) and then[name] != value
    ]


def _members(kind: str, then: list[str] | None, now: list[str] | None) -> Iterator[str]:
    if then is not None and now is not None:
        yield from (f"{kind} {name} is gone" for name in then if name not in now)
        yield from (f"{kind} {name} is new" for name in now if name not in then)


def _host_traits(survey: Survey) -> Traits:
    processes = OPENSM_FACTS.of(survey).processes
    return {
        "the system": survey.system.name,
        "the kernel": survey.system.kernel,
        "opensm": None if processes is None else "running" if processes else "stopped",
    }


def _card_traits(card: Card) -> Traits:
    speed, width, *_ = card.pcie
    return {"the model": card.model, "PCIe": f"{speed:g} GT/s x{width}" if speed and width else None}


def _port_traits(port: Port, survey: Survey) -> Traits:
    """The rate and keys of a port that is not ACTIVE are stale."""
    master = OPENSM_FACTS.of(survey).masters.get(port.name)
    return {
        "the state": port.state,
        "the mode": port.link_layer,
        "the rate": f"{port.rate_gbps:g} Gb/s" if port.is_active and port.rate_gbps else None,
        "the firmware": port.firmware,
        "the PSID": port.psid,
        "the GUID": port.guid,
        "the name": port.device,
        "the P_Key table": " ".join(port.pkeys) if port.is_active and port.pkeys else None,
        "the master": master.guid if master else None,
    }


def _new_errors(then: Port, now: Port) -> Iterator[str]:
    for name, count in (now.errors or {}).items():
        if (rise := count - (then.errors or {}).get(name, count)) > 0:
            yield f"{name} rose by {rise}"
