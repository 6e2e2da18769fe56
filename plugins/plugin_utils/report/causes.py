"""Groups a report's findings by cause, so that a thousand hosts with one fault are one entry."""

from dataclasses import dataclass, field

from ...module_utils.base.finding import ERROR, WARNING, WHOLE_HOST
from .model import FindingReport, HostReport, PortReport, Report


@dataclass
class Variant:
    """The places where a cause looks exactly alike."""

    seen: str
    wanted: str
    fix: str
    places: list[str] = field(default_factory=list)

    @property
    def words(self) -> dict[str, str]:
        return {"seen": self.seen, "wanted": self.wanted, "fix": self.fix}


@dataclass
class Cause:
    severity: str
    code: str
    variants: list[Variant]

    @property
    def places(self) -> list[str]:
        return [place for variant in self.variants for place in variant.places]

    @property
    def shared(self) -> dict[str, str]:
        """Those of seen, wanted and fix that are the same in all variants, and so are shown once."""
        first = self.variants[0].words
        return {key: text for key, text in first.items() if all(each.words[key] == text for each in self.variants)}


def causes_of(report: Report) -> list[Cause]:
    """Errors first; within a cause, the commonest variant first."""
    grouped: dict[tuple[str, str], dict[tuple[str, str, str], Variant]] = {}
    for name, host in report.hosts.items():
        for finding in host.findings:
            words = (finding.seen, finding.wanted, finding.fix)
            variant = grouped.setdefault((finding.severity, finding.code), {}).setdefault(words, Variant(*words))
            variant.places.append(name if finding.subject == WHOLE_HOST else f"{name} {finding.subject}")
    causes = [
        Cause(severity, code, sorted(variants.values(), key=lambda variant: -len(variant.places)))
        for (severity, code), variants in grouped.items()
    ]
    return sorted(causes, key=lambda cause: _rank(cause.severity))


def _rank(severity: str) -> int:
    """A capture from a later release may hold a severity that this one does not know. It ranks with info."""
    return {ERROR: 0, WARNING: 1}.get(severity, 2)


def findings_on(host: HostReport, port: PortReport) -> list[FindingReport]:
    """Those of this port, and of its card."""
    return [finding for finding in host.findings if finding.subject in (port.label, port.device, port.pci, port.card)]


def outcome_of(findings: list[FindingReport], otherwise: str) -> tuple[str, str]:
    """A few words for a table's cell, and their tone: error, warning, ok, or none."""
    worst = min(findings, key=lambda finding: _rank(finding.severity), default=None)
    is_proven = otherwise.startswith("proven")
    if worst and worst.severity == ERROR:
        return worst.code, ERROR
    if worst and worst.severity == WARNING:
        return f"{otherwise}, {worst.code}" if is_proven else worst.code, WARNING
    return otherwise, "ok" if is_proven or otherwise == "ok" else "none"


def port_outcome(host: HostReport, port: PortReport) -> tuple[str, str]:
    findings = findings_on(host, port)
    if port.proven:
        return outcome_of(findings, f"proven ({port.proof})" if port.proof else "proven")
    if not port.wanted:
        return outcome_of(findings, "unused")
    # Where nothing probes, as in linkup doctor, an ACTIVE port with no finding is ok, which is less than proven.
    if port.state == "ACTIVE" and port.proven is None and host.verdict != "unknown":
        return outcome_of(findings, "ok")
    whole = [each for each in host.findings if each.subject == WHOLE_HOST and each.severity == ERROR]
    return outcome_of([*findings, *whole], "unknown")


def host_outcome(host: HostReport) -> tuple[str, str] | None:
    """For the findings that no port's result tells of, such as a low memlock limit, or for a host with no port."""
    if not host.ports:
        return outcome_of(host.findings, host.verdict)
    told = {each.code for port in host.ports for each in findings_on(host, port)}
    told |= {port_outcome(host, port)[0] for port in host.ports}
    others = [each for each in host.findings if each.code not in told and each.severity in (ERROR, WARNING)]
    return outcome_of(others, host.verdict) if others else None
