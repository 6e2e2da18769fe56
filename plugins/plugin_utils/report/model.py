"""The report, as programs read it. Fields are only ever added; anything else needs a new format number."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, get_args

from pydantic import BaseModel

from ...module_utils.base.finding import ERROR, WARNING, Finding

Verdict = Literal["ok", "warning", "failed", "unknown"]
Proof = Literal["loopback", "fabric"]


class SpeedReport(BaseModel):
    """A port's best test across the fabric, and the median of its similar ports. Latency is a READ's round trip."""

    gbps: float
    similar_gbps: float
    latency_us: float | None
    similar_latency_us: float | None
    slow: bool

    @property
    def share(self) -> float:
        return self.gbps / self.similar_gbps if self.similar_gbps else 0


class LeafReport(BaseModel):
    """What the `ports` of one switch reached each, when they streamed through its uplinks at once."""

    switch: str
    switch_id: str
    ports: int
    gbps_per_port: float
    similar_gbps_per_port: float
    slow: bool

    @property
    def share(self) -> float:
        return self.gbps_per_port / self.similar_gbps_per_port if self.similar_gbps_per_port else 0


class FabricTestReport(BaseModel):
    rounds: int
    leaves: list[LeafReport]


class PortReport(BaseModel):
    """`name` is the port's in rdma_ports. A port that is not `present` is as the host's record has it."""

    device: str
    port: int
    name: str | None = None
    present: bool = True
    pci: str | None
    guid: str | None
    state: str | None
    link_layer: str | None
    rate_gbps: float | None
    firmware: str | None
    psid: str | None
    card: str | None
    model: str | None
    description: str | None = None
    pkeys: list[str] | None
    wanted: bool
    proven: bool | None
    proof: Proof | None = None
    probe: dict[str, Any] | None
    nearest_gpus: list[str] = []
    gpu_path: str | None = None
    switch: str | None = None
    switch_port: int | str | None = None
    switch_id: str | None = None
    switch_remembered: bool = False
    cable: dict[str, Any] | None = None
    errors: dict[str, int] | None = None
    speed: SpeedReport | None = None

    @property
    def label(self) -> str:
        return f"{self.device}/{self.port}"


class FindingReport(BaseModel):
    code: str
    severity: str
    subject: str
    seen: str
    wanted: str
    fix: str


class HostReport(BaseModel):
    verdict: Verdict
    ports: list[PortReport] = []
    findings: list[FindingReport] = []
    changes: list[str] = []

    @property
    def has_error(self) -> bool:
        return any(finding.severity == ERROR for finding in self.findings)


class Report(BaseModel):
    format: Literal[1] = 1
    hosts: dict[str, HostReport]
    fabric_test: FabricTestReport | None = None

    @property
    def failed_hosts(self) -> list[str]:
        return [name for name, host in self.hosts.items() if host.has_error]

    @property
    def summary(self) -> str:
        verdicts = Counter(host.verdict for host in self.hosts.values())
        counts = ", ".join(f"{verdicts[name]} {name}" for name in get_args(Verdict) if verdicts[name])
        wanted = [port for host in self.hosts.values() for port in host.ports if port.wanted]
        proofs = Counter(port.proof for port in wanted)
        how = ", ".join(f"{proofs[proof]} {proof}" for proof in ("fabric", "loopback") if proofs[proof])
        held = sum(any(finding.code == "rollout-held" for finding in host.findings) for host in self.hosts.values())
        sentences = [f"Hosts: {counts or 'none'}."]
        if any(port.probe for port in wanted):
            sentences.append(f"Ports proven: {sum(bool(port.proven) for port in wanted)} of {len(wanted)}.")
        if how:
            sentences.append(f"Proof: {how}.")
        if held:
            sentences.append(f"Held by a rollout: {held}.")
        return " ".join(sentences)


def with_verdict(findings: Sequence[Finding], *, known: bool = True) -> HostReport:
    """A host or an image with nothing but findings. Unless it is `known`, its verdict is unknown."""
    severities = {finding.severity for finding in findings}
    verdict: Verdict = "failed" if ERROR in severities else "warning" if WARNING in severities else "ok"
    listed = [FindingReport(**finding._asdict()) for finding in findings]
    return HostReport(verdict=verdict if known else "unknown", findings=listed)
