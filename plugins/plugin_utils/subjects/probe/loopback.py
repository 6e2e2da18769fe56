"""Reads what the probe on each host has found so far."""

from collections.abc import Sequence
from typing import NamedTuple

from ....module_utils.base.finding import Finding
from ....module_utils.subjects.probe.api import PROBE, PROBE_PEER, ProbedPort
from ...core.cluster import Cluster, Host, StepResult
from ...rollout.attempt import PEERS, failed_crossings
from .pairing import Place

STAGE = "prove"


class Probed(NamedTuple):
    """A host's latest result for each port. It `is_final` once the prove stage has nothing more to do there."""

    ports: dict[str, ProbedPort]
    findings: Sequence[Finding]
    is_final: bool


def is_proof(result: StepResult) -> bool:
    return result.stage == STAGE or result.operation == PROBE_PEER


def probed_hosts(cluster: Cluster) -> dict[str, Probed]:
    """A host is absent if no probe has given a result there."""
    found = ((host.name, _probed(host)) for host in cluster.hosts.values())
    return {name: probed for name, probed in found if probed}


def probed_ports(cluster: Cluster) -> dict[Place, ProbedPort]:
    return {
        Place(name, port.device, port.port): port
        for name, probed in probed_hosts(cluster).items()
        for port in probed.ports.values()
    }


def _probed(host: Host) -> Probed | None:
    results = [result for result in host.results_of(PROBE) if result.stage != PEERS]
    # The prove stage voids the probes of a rollout before it: the host has changed since.
    results = results[max((index for index, result in enumerate(results) if result.stage == STAGE), default=0) :]
    is_final = any(result.stage == STAGE for result in host.results)
    if not is_final and all(result.value.ports is None for result in results):
        return None
    ports = {port.name: port for result in results for port in result.value.ports or ()}
    # Or a run that ends with a failed canary would report its port as proven, by its loopback.
    ports |= {name: ports[name]._replace(proven=False) for name in failed_crossings(host.results) & ports.keys()}
    return Probed(ports, [finding for result in results for finding in result.findings], is_final)
