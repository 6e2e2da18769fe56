"""Groups a report's findings by cause, so that a thousand hosts with one fault are one entry."""

from dataclasses import dataclass, field

from ...module_utils.finding import ERROR, WARNING, WHOLE_HOST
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
        """Those of seen, wanted and fix that all variants have alike, and that are therefore said once."""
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
    """Those that bear on this port, errors first. A spare port has only its own and its card's."""
    subjects = {port.label, port.device, port.pci, port.card, WHOLE_HOST if port.wanted else None}
    return [finding for finding in host.findings if finding.subject in subjects]


def outcome_of(findings: list[FindingReport], otherwise: str) -> tuple[str, str]:
    """A few words for a table's cell, and their tone: error, warning, ok, or none."""
    worst = min(findings, key=lambda finding: _rank(finding.severity), default=None)
    if worst and worst.severity == ERROR:
        return worst.code, ERROR
    if worst and worst.severity == WARNING:
        return ("proven, " if otherwise == "proven" else "") + worst.code, WARNING
    return otherwise, "ok" if otherwise in ("proven", "ok") else "none"


def port_outcome(host: HostReport, port: PortReport) -> tuple[str, str]:
    if port.proven:
        otherwise = "proven"
    elif not port.wanted:
        otherwise = "unused"
    else:
        # Where nothing probes, as in linkup doctor, an ACTIVE port with no finding is ok, which is less than proven.
        otherwise = "ok" if port.state == "ACTIVE" and host.verdict != "unknown" else "unknown"
    return outcome_of(findings_on(host, port), otherwise)
