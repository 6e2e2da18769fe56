"""Runs every rule, and keeps the root causes."""

import functools
from collections.abc import Iterator, Sequence

from ...module_utils.base.finding import ERROR, WHOLE_HOST, Finding
from ...module_utils.devices.survey import Survey
from ..core.cluster import Cluster, Host
from ..core.plan import Plan
from ..registry import FAULTS, SUBJECTS

_LAYERS = {code: layer for layer, code in enumerate(FAULTS)}


def diagnose(cluster: Cluster, plan: Plan, *, with_rules: bool = True) -> dict[str, list[Finding]]:
    """Each host's findings. Without rules, only what failed or was refused: the rest is what a plan would fix."""
    found = {
        name: [*(finding for result in host.results for finding in result.findings), *plan.findings.get(name, ())]
        for name, host in cluster.hosts.items()
    }
    if with_rules:
        for name, finding in _apply_rules(cluster):
            found.setdefault(name, []).append(finding)
    causes = {name: _with_details(host, root_causes(found[name], host.survey)) for name, host in cluster.hosts.items()}
    return {**causes, **cluster.lost}


def _with_details(host: Host, findings: list[Finding]) -> list[Finding]:
    for details in (subject.details for subject in SUBJECTS if subject.details):
        findings = [details(host, finding) for finding in findings]
    return findings


def _apply_rules(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    for subject in SUBJECTS:
        for host_rule in subject.host_rules:
            yield from ((name, finding) for name, host in cluster.hosts.items() for finding in host_rule(host))
        for cluster_rule in subject.cluster_rules:
            yield from cluster_rule(cluster)


def root_causes(findings: Sequence[Finding], survey: Survey) -> list[Finding]:
    """Errors first, and the lowest layer first. Of two findings with one code and subject, the first error stays."""
    unique: dict[tuple[str, str], Finding] = {}
    for finding in sorted(findings, key=lambda finding: (finding.severity != ERROR, _LAYERS.get(finding.code, 0))):
        unique.setdefault((finding.code, finding.subject), finding)
    kept = list(unique.values())
    return [effect for effect in kept if not any(_explains(cause, effect, survey) for cause in kept)]


def covered(subject: str, survey: Survey) -> set[str]:
    """The subject itself, and the ports that belong to it."""
    return {subject, *(port.name for port in survey.ports if subject in (WHOLE_HOST, port.card, port.pci, port.device))}


@functools.cache
def consequences(code: str) -> frozenset[str]:
    direct = FAULTS[code].hides if code in FAULTS else ()
    return frozenset(direct).union(*map(consequences, direct))


def _explains(cause: Finding, effect: Finding, survey: Survey) -> bool:
    if cause.severity != ERROR and effect.severity == ERROR:
        return False
    if effect.code == cause.code:
        # A step has failed for the whole host, and a rule sees the same fault again on each card.
        return cause.subject == WHOLE_HOST != effect.subject and cause.severity == ERROR
    if effect.code not in consequences(cause.code):
        return False
    if cause.subject == WHOLE_HOST:
        return True
    if effect.subject == WHOLE_HOST:
        # Such as a port that rdma_ports names and that is not there, because its card has no driver.
        return any(card.pci == cause.subject and not card.devices for card in survey.cards)
    return not covered(cause.subject, survey).isdisjoint(covered(effect.subject, survey))
