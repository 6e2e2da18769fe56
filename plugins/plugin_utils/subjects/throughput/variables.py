"""The variable of the fabric test."""

from pydantic import Field

from ..probe.api import ProbeSettings


class ThroughputSettings(ProbeSettings):
    probe_oversubscription: float | None = Field(
        default=None,
        ge=1,
        le=100,
        description="For rdma_probe_level: fabric. By design, how many times more bandwidth the hosts of a leaf switch "
        "have than its uplinks: 1 for a non-blocking fabric. The test then also fails if all uplinks are slower than "
        "that allows. If it is not set, each leaf is only compared with the others.",
        examples=[2],
    )
