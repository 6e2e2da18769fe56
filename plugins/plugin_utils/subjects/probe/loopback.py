"""Reads what the probe on each host has found so far."""

from collections.abc import Sequence
from typing import NamedTuple

from ....module_utils.base.finding import ERROR, Finding
from ....module_utils.maintenance.run_lock import RUN_LOCK
from ....module_utils.subjects.cabling.api import READ_CABLES
from ....module_utils.subjects.probe.api import (
    ANSWER,
    CLOSE,
    EXCHANGE,
    OFFER,
    PROBE,
    PROBE_PEER,
    PROBE_STREAM,
    ProbedPort,
)
from ....module_utils.subjects.probe.facts import PROBE_FACTS
from ...core.cluster import Cluster, Host, StepResult
from ...rollout.attempt import PEERS, failed_crossings
from .pairing import Place
from .peers import ROUNDS, stage

STAGE = "prove"
RECORD_STAGE = "record"
_OWN_STAGES = {
    STAGE,
    RECORD_STAGE,
    *(stage(step, number) for step in (OFFER, ANSWER, EXCHANGE, CLOSE) for number in ROUNDS),
}


class Probed(NamedTuple):
    """A host's latest result for each port. `is_early` if it came with the survey, `is_final` after the prove stage."""

    ports: dict[str, ProbedPort]
    findings: Sequence[Finding]
    is_final: bool = False
    is_early: bool = False


def is_proof(result: StepResult) -> bool:
    return result.stage == STAGE or result.operation == PROBE_PEER


def probed_hosts(cluster: Cluster) -> dict[str, Probed]:
    """A host is absent if no probe has given a result there."""
    early = early_probes(cluster)
    found = ((host.name, early.get(host.name) or _probed(host)) for host in cluster.hosts.values())
    return {name: probed for name, probed in found if probed}


def early_probes(cluster: Cluster) -> dict[str, Probed]:
    """The probes of the first survey that count. Only a pass does, and only while no host has changed."""
    results = (*(host.results for host in cluster.hosts.values()), *cluster.before_loss.values())
    if any(_may_have_changed_a_host(result) for own in results for result in own):
        return {}
    found = ((host.name, _early_pass(host)) for host in cluster.hosts.values())
    return {name: probed for name, probed in found if probed}


def probed_ports(cluster: Cluster) -> dict[Place, ProbedPort]:
    return {
        Place(name, port.device, port.port): port
        for name, probed in probed_hosts(cluster).items()
        for port in probed.ports.values()
    }


def _may_have_changed_a_host(result: StepResult) -> bool:
    if result.stage in _OWN_STAGES or result.operation in (RUN_LOCK, PROBE_STREAM, READ_CABLES):
        return False
    return result.changed or not result.completed


def _early_pass(host: Host) -> Probed | None:
    """Anything but a plain pass is left to the prove stage, which can wait for ports and survey again."""
    quick = PROBE_FACTS.of(host.survey).quick
    if quick is None or host.recorded.missing or any(finding.severity == ERROR for finding in quick.findings):
        return None
    if any(result.stage == STAGE or result.operation == PROBE for result in host.results):
        return None
    ports = {port.name: port for port in quick.ports}
    wanted = [each.port for each in host.wanted_ports]
    if not wanted or ports.keys() != {port.name for port in wanted} or not all(port.is_active for port in wanted):
        return None
    return Probed(ports, quick.findings, is_early=True)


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
