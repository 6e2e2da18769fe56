"""Probes all of a host's wanted ports at once."""

import functools
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ..finding import WHOLE_HOST, Finding
from ..selection import PortRequest, unmatched
from . import loopback
from .children import Answer, Parent, answers, running
from .identity import identity_for
from .targets import Target, about, find_targets, obstacle


class Settings(NamedTuple):
    level: str = "quick"
    timeout: float = 20
    user: Optional[str] = None


class Proofs(NamedTuple):
    ports: List[Dict[str, Any]]
    findings: List[Finding]


def probe_host(requests: Sequence[PortRequest], wait: float, settings: Settings) -> Proofs:
    targets = find_targets(requests, wait)
    proofs = probe_targets(targets, settings)
    missing = unmatched([target.port for target in targets], requests)
    if missing or not targets:
        wanted = " and ".join(f"a port with {request.match}" for request in missing) or "an RDMA port"
        seen = "no port matches" if missing else "the host has no RDMA port"
        fix = "compare with what ibstat lists; if the card is not there, load its driver"
        proofs.findings.append(Finding("port-not-found", WHOLE_HOST, seen, wanted, fix))
    return proofs


def probe_targets(targets: Sequence[Target], settings: Settings) -> Proofs:
    identity = identity_for(settings.user)
    results = {target.port.name: Answer({}, obstacle(target)) for target in targets}
    ready = [target for target in targets if results[target.port.name].finding is None]
    with running([functools.partial(_prove, target, settings) for target in ready], identity) as children:
        results.update(zip((target.port.name for target in ready), answers(children, settings.timeout)))

    proofs = Proofs([], [])
    for target in targets:
        values, finding = results[target.port.name]
        entry = {"device": target.port.device, "port": target.port.port, "proven": not finding, "level": settings.level}
        proofs.ports.append({**entry, **values})
        if finding and about(target, finding) not in proofs.findings:
            proofs.findings.append(about(target, finding))
    return proofs


def _prove(target: Target, settings: Settings, parent: Parent) -> None:
    near, far, address = loopback.connect_directly(target, parent)
    parent.values.update(loopback.verify(near, far, address, settings.timeout / 2))
