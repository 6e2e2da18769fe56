"""Probes all of a host's wanted ports at once.

What only the slower levels need is imported where they begin, since a host compiles all that is imported at each run.
"""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ...base.finding import ERROR, Finding, Refusal
from ...devices.port_options import parse_requests
from ...devices.selection import PortRequest
from . import loopback, vrf
from .addressing import ROCE_V2
from .children import Answer, Parent, Work, answers, running
from .failures import NoAnswer
from .identity import identity_for
from .targets import Target, about, as_configured, check_seconds, find_targets, interface_of, obstacle

QUICK, BANDWIDTH, SOAK, PEER = "quick", "bandwidth", "soak", "peer"
DEFAULT_SECONDS = {BANDWIDTH: 2, SOAK: 60}
DEFAULT_TIMEOUT = 20


class Settings(NamedTuple):
    """`as_login` gives the probe the memlock limit of a fresh login, in place of its caller's."""

    level: str = QUICK
    duration: Optional[float] = None
    timeout: float = DEFAULT_TIMEOUT
    user: Optional[str] = None
    as_login: bool = False
    recorded: Optional[bool] = None
    link_checks: bool = True
    for_peers: bool = False
    addresses: Sequence[str] = ()
    traffic_class: Optional[int] = None

    @property
    def streaming_seconds(self) -> float:
        return (self.duration or DEFAULT_SECONDS[self.level]) if self.level in DEFAULT_SECONDS else 0

    @property
    def deadline(self) -> float:
        # A stream is given time for the chains that are under way when it ends, and for comparing.
        seconds = self.streaming_seconds
        return self.timeout + (seconds * 1.1 + 2 * self.timeout if seconds else 0)


class Proof(NamedTuple):
    target: Target
    entry: Dict[str, Any]
    findings: List[Finding]


class Proofs(NamedTuple):
    ports: List[Proof]
    findings: List[Finding]


def probe_host(requests: Sequence[PortRequest], wait: float, settings: Settings) -> Proofs:
    check_seconds("wait", wait, 0)
    check_seconds("duration", settings.duration, 0.1)
    check_seconds("timeout", settings.timeout, 0.1)
    try:
        targets, faults = find_targets(requests, wait, settings.timeout, settings.recorded)
        proofs = _probe_targets(as_configured(targets, settings.addresses, settings.traffic_class), settings)
    except Refusal as refusal:
        return Proofs([], [refusal.finding])
    faults = faults if settings.link_checks else []
    # A port that is not ACTIVE fails its probe, and its fault says why.
    explained = {fault.subject for fault in faults} - {each.port.name for each in targets if each.port.is_active}
    findings = (finding for proof in proofs for finding in proof.findings)
    own = (finding for finding in findings if finding.code != "probe-failed" or finding.subject not in explained)
    return Proofs(proofs, list(dict.fromkeys([*faults, *own])))


def probe_as_module(options: Dict[str, Any]) -> Proofs:
    """Takes all options of the probe module."""
    settings = Settings(as_login=True, **{name: options[name] for name in Settings._fields if name != "as_login"})
    return probe_host(parse_requests(options["ports"]), options["wait"], settings)


def _probe_targets(targets: Sequence[Target], settings: Settings) -> List[Proof]:
    proofs = _soak(targets, settings) if settings.level == SOAK else _run(targets, settings)
    if settings.streaming_seconds:
        _compare_with_ceilings(proofs)
    if settings.level == PEER or settings.for_peers:
        _prepare_for_peers(proofs, settings.timeout)
    return proofs


def _run(targets: Sequence[Target], settings: Settings) -> List[Proof]:
    identity = identity_for(settings.user, settings.as_login)
    ready = [target for target in targets if obstacle(target) is None]
    in_vrfs = vrf.interfaces_in_vrfs(settings.timeout) if any(not each.port.is_infiniband for each in ready) else []
    works = [_excused_in_vrf(_work(target, settings), target, in_vrfs) for target in ready]
    with running(works, identity) as children:
        given = dict(zip((target.port.name for target in ready), answers(children, settings.deadline)))
    proofs = []
    for target in targets:
        values, finding = given.get(target.port.name) or Answer({}, obstacle(target))
        entry = {"device": target.port.device, "port": target.port.port, "proven": not finding, "level": settings.level}
        proofs.append(Proof(target, {**entry, **values}, [about(target, finding)] if finding else []))
    return proofs


def _excused_in_vrf(work: Work, target: Target, in_vrfs: Sequence[str]) -> Work:
    def attempt(parent: Parent) -> None:
        try:
            work(parent)
        except NoAnswer:
            slot = parent.values.get("gid_index")
            interface = interface_of(target.port.device, target.port.port, slot) if in_vrfs and slot is not None else ""
            if interface in in_vrfs:
                raise vrf.needs_peer(interface) from None
            raise

    return attempt


def _work(target: Target, settings: Settings) -> Work:
    # Half, so that a transfer which never completes is told from a call which never returns.
    transfer_timeout = settings.timeout / 2
    connect = loopback.connector(target, transfer_timeout)

    def quick(parent: Parent) -> None:
        parent.values.update(loopback.verify(*connect(parent), transfer_timeout))

    if not settings.streaming_seconds:
        return quick
    from .streaming import Stream, run_near

    def stream(parent: Parent) -> None:
        parent.values["numa_node"] = run_near(target.numa_node)
        near, far = connect(parent)
        parent.values.update(loopback.verify(near, far, transfer_timeout))
        parent.values.update(Stream((near, far), settings.timeout).measure(settings.streaming_seconds))

    return stream


def _soak(targets: Sequence[Target], settings: Settings) -> List[Proof]:
    from . import counters

    ports = [target.port for target in targets]
    earlier = counters.read_counters(ports, settings.timeout)
    proofs = _run(targets, settings)
    later = counters.read_counters(ports, settings.timeout)
    for (target, entry, findings), before, after in zip(proofs, earlier, later):
        entry["counters"] = counters.growth(before, after)
        findings.extend(filter(None, [counters.check_counters(target.port.name, before, after)]))
    return proofs


def _compare_with_ceilings(proofs: Sequence[Proof]) -> None:
    from .ceiling import ceiling_of, check_speed

    measured = [proof for proof in proofs if "bandwidth_gbps" in proof.entry]
    for target, entry, findings in measured:
        ceiling = ceiling_of(target, [proof.target for proof in measured])
        entry["ceiling_gbps"] = round(ceiling.gbps, 1) if ceiling else None
        findings.extend(filter(None, [ceiling and check_speed(target.port.name, entry["bandwidth_gbps"], ceiling)]))


def _prepare_for_peers(proofs: Sequence[Proof], timeout: float) -> None:
    from .networks import local_networks, network_with

    routed = [proof.entry for proof in proofs if proof.entry.get("transport") == ROCE_V2]
    networks = local_networks(timeout) if routed else {}
    for entry in routed:
        entry["network"] = network_with(entry["gid"], networks)
    for _, entry, findings in proofs:
        findings[:] = [finding for finding in findings if finding.code != "probe-needs-peer"]
        entry["ready_for_peer"] = not any(finding.severity == ERROR for finding in findings)
