"""Says which host of a failed job has the fault, and which merely saw it.

When one end of a connection fails, all its peers report that it does not answer.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils.base.finding import ERROR, INFO, WHOLE_HOST, Finding
from ..core.cluster import Cluster
from ..engine.diagnose import consequences
from ..sources.prefixes import short_name
from ..subjects.logs.api import Failure, Pasted, failures_in
from .port_pairs import addresses_of, why_apart

Findings = dict[str, list[Finding]]

# With all that would fail a probe, these keep a live host from answering.
_SILENCES = ("host-unreachable", "card-overheated", "card-unhealthy")
_LOSES_PACKETS = ("link-flapping", "link-unstable")


class Cause(NamedTuple):
    host: str
    finding: Finding

    def __str__(self) -> str:
        subject = self.finding.subject
        return f"{self.finding.code} on {self.host}" + ("" if subject == WHOLE_HOST else f", {subject}")


def trace_failures(cluster: Cluster, findings: Findings) -> None:
    """Rewords the findings in place."""
    texts = {name: Pasted(host) for name, host in cluster.hosts.items() if host.survey.logs.excerpts}
    failures = sorted(
        ((name, failure) for name, text in texts.items() for failure in failures_in(text)),
        key=lambda each: each[1].line,
    )
    reported = [(name, failure) for name, failure in failures if failure.finding in findings[name]]
    remote = [(name, failure) for name, failure in reported if failure.remote]
    own = [(name, each) for name, each in reported if not each.remote and _stops_a_job(each.finding)]
    hosts = _hosts_by_address(cluster, texts)
    first = Cause(own[0][0], own[0][1].finding) if own else None
    peers = Counter(hosts.get(short_name(failure.peer), failure.peer) for _, failure in remote if failure.peer)

    for name, failure in remote:
        peer = hosts.get(short_name(failure.peer or ""))
        cause = next(_causes_at_either_end(cluster, findings, name, failure, peer), first)
        if cause:
            seen = f"{name} only saw the failure: {failure.finding.seen}"
            severity = INFO if cause.finding.severity == ERROR else ERROR
            fix = f"fix {cause} first, and run the job again"
            _reword(findings[name], failure.finding, seen=seen, fix=fix, severity=severity)
        elif len(remote) > 1 and (name, failure) == remote[0]:
            _reword(findings[name], failure.finding, seen=_first_of_many(failure, peers, len(remote)))
    if first and len(texts) > 1 and reported[0] == own[0] != reported[-1]:
        _reword(findings[first.host], first.finding, seen=f"{first.finding.seen}. This is the first failure in the log")


def _stops_a_job(finding: Finding) -> bool:
    return finding.severity == ERROR or (finding.code in _LOSES_PACKETS and finding.severity != INFO)


def _causes_at_either_end(
    cluster: Cluster, findings: Findings, name: str, failure: Failure, peer: str | None
) -> Iterator[Cause]:
    ends = [each for each in (peer, name) if each]
    for end in ends:
        for finding in findings.get(end, ()):
            is_other_port = (
                end == name and "/" in finding.subject and failure.finding.subject not in (WHOLE_HOST, finding.subject)
            )
            cuts_off = finding.code in (*_SILENCES, *_LOSES_PACKETS) or "probe-failed" in consequences(finding.code)
            if cuts_off and _stops_a_job(finding) and not is_other_port and finding.code != failure.finding.code:
                yield Cause(end, finding)
    if (
        peer in cluster.hosts
        and peer
        and (apart := why_apart(cluster.hosts[name], failure.finding.subject, cluster.hosts[peer]))
    ):
        findings[name].insert(0, apart)
        yield Cause(name, apart)


def _first_of_many(failure: Failure, peers: Counter[str], count: int) -> str:
    seen = f"{failure.finding.seen}. This is the first failure in the log"
    for peer, times in peers.most_common(1):
        if times > 1 and 2 * times > count:
            return f"{seen}. {times} of the {count} failures name {peer}, so look there first"
    return seen


def _hosts_by_address(cluster: Cluster, texts: dict[str, Pasted]) -> dict[str, str]:
    hosts = {short_name(name): name for name in (*cluster.hosts, *cluster.lost)}
    hosts |= {address: name for name, host in cluster.hosts.items() if texts for address in addresses_of(host)}
    for name, text in texts.items():
        hosts |= {each.fields["address"]: name for each in text.every_clue if each.signature.clue == "address"}
    return hosts


def _reword(findings: list[Finding], old: Finding, **fields: str) -> None:
    if old in findings:
        findings[findings.index(old)] = old._replace(**fields)
        findings.sort(key=lambda finding: finding.severity != ERROR)
