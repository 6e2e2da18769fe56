"""What a host must show after a change: the links that it had, and bytes through its ports."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.base.finding import Finding
from ...module_utils.devices.port_record import locate
from ...module_utils.devices.ports import Port
from ...module_utils.devices.selection import PortRequest, is_excluded, network_of, ports_with_modes, wanted_ports
from ...module_utils.devices.survey import Survey
from ...module_utils.maintenance.journal import Link
from ...module_utils.maintenance.links import lost_link
from ...module_utils.maintenance.marks import OwedPort
from ...module_utils.maintenance.modes import in_mode
from ..core.cluster import Host
from ..core.pending import CanaryKey
from ..core.plan import Step


@dataclass(frozen=True)
class Proof(Step):
    """Probes a host after its other steps. Only the survey that follows them shows which ports can be probed.

    `tests` are the changes that the proof is about, each with how to go back. The host is the canary of those in
    `proves`. Those in `first_try` had no canary before it, and only a reboot loads those in `by_reboot`. The host gets
    no reboot if it would load any that are `withheld`. A proof that `crosses` ends across the fabric, and the host
    takes the steps in `resume` only after that.
    """

    cards: Sequence[str] = ()
    owed: Sequence[OwedPort] = ()
    requests: Sequence[PortRequest] = ()
    sm_alive: bool = False
    tests: Mapping[CanaryKey, str] = field(default_factory=dict)
    proves: Set[CanaryKey] = frozenset()
    first_try: Set[CanaryKey] = frozenset()
    by_reboot: Set[CanaryKey] = frozenset()
    withheld: Set[CanaryKey] = frozenset()
    crosses: bool = False
    resume: Sequence[Step] = ()

    def probe(self, survey: Survey) -> Step | None:
        ports = self.ports(survey)
        return Step(self.operation, self.args._replace(ports=ports), resurvey="never") if ports else None

    def ports(self, survey: Survey) -> list[dict[str, Any]]:
        """The ports to probe, as in rdma_ports. One without an SM or an address yet can only show its link."""
        recorded = locate(survey.record, survey.ports, self.requests).present
        ports = {
            _place(port): _request(_card(port), port.pci, port.port)
            for port, _, _ in wanted_ports(survey.ports, self.requests, recorded)
            if port.card in self.cards and port.is_infiniband
            if port.is_active or (self.sm_alive and port.has_link)
        }
        now = {_place(port): port for port in survey.ports}
        for owed in _still_owed(self.owed, survey, self.requests):
            present = now.get((owed.card, owed.connector))
            if owed.carried and (present is None or present.link_layer == owed.link_layer):
                more = {"min_rate": owed.min_rate, "network": present and network_of(present, self.requests)}
                request = _request(owed.card, owed.pci, owed.port)
                ports[owed.card, owed.connector] = request | {key: value for key, value in more.items() if value}
        return list(ports.values())

    def has_its_links(self, survey: Survey) -> bool:
        """A port in a new mode passes without a link, as its switch may follow later. But it can carry no job yet."""
        linked = {_place(port) for port in survey.ports if port.has_link}
        return all((each.card, each.connector) in linked for each in _still_owed(self.owed, survey, self.requests))


def proof_of(host: Host, probe: Step, **fields: Any) -> Proof:
    return Proof(probe.operation, probe.args, requests=host.settings.port_requests, **fields)


def owed_ports(host: Host, cards: Collection[str] = ()) -> list[OwedPort]:
    """The wanted ports that have a link now, of these cards or else of all."""
    return [
        OwedPort(
            *_place(port),
            port.pci,
            port.port,
            port.link_layer,
            active=port.is_active,
            carried=port.is_active and (port.is_infiniband or port.has_roce_address),
            min_rate=min(port.rate_gbps, min_rate or port.rate_gbps) if port.rate_gbps else None,
        )
        for port, _, min_rate in host.wanted_ports
        if port.has_link and (not cards or port.card in cards)
    ]


def lost_port(owed: Iterable[OwedPort], survey: Survey, requests: Sequence[PortRequest]) -> Finding | None:
    ports = [port._replace(card=_card(port)) for port in survey.ports]
    losses = (
        lost_link(ports, each.card, [Link(each.connector, each.link_layer, each.active)])
        for each in _still_owed(owed, survey, requests)
    )
    return next(filter(None, losses), None)


def lost_mode(owed: Iterable[OwedPort], survey: Survey, requests: Sequence[PortRequest]) -> Finding | None:
    """Finds a port that had a link, and came back in a mode that is not wanted."""
    wanted = ports_with_modes(survey.ports, requests)
    wrong = {_place(port): port.link_layer for port, mode, _ in wanted if not in_mode(port, mode)}
    for each in owed:
        now = wrong.get((each.card, each.connector), each.link_layer)
        if now != each.link_layer:
            seen = f"port {each.connector} had an {each.link_layer} link, and came back as {now}"
            fix = "run linkup.rdma.provision on all hosts, which stores the wanted mode for the next boot"
            return Finding("activation-lost-link", each.card, seen, "the link that it had", fix)
    return None


def is_whole(host: Host) -> bool:
    return not host.recorded.missing and all(wanted.port.has_link for wanted in host.wanted_ports)


def gap_in_record(host: Host) -> str | None:
    """Why a host cannot prove a change, if a port that an earlier run proved does not work there."""
    for each in host.recorded.missing:
        return f"its proven port {each.device}/{each.port} is gone"
    for port, _, _ in host.wanted_ports:
        recorded = host.recorded.present.get(port.name)
        if recorded and recorded.link_layer == port.link_layer and not port.has_link:
            return f"its proven port {port.name} has no link"
    return None


def _still_owed(owed: Iterable[OwedPort], survey: Survey, requests: Sequence[PortRequest]) -> list[OwedPort]:
    """Leaves out the ports that the inventory now excludes."""
    now = {_place(port): port for port in survey.ports}

    def as_port(each: OwedPort) -> Port:
        return now.get((each.card, each.connector)) or Port(each.card, each.port, each.connector, each.pci, each.card)

    return [each for each in owed if not is_excluded(as_port(each), requests)]


def _card(port: Port) -> str:
    return port.card or port.device


def _place(port: Port) -> tuple[str, int]:
    return _card(port), port.connector


def _request(card: str, pci: str | None, number: int) -> dict[str, Any]:
    return {"match": {**({"pci": pci} if pci else {"device": card}), "port": number}}
