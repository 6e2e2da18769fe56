"""The probe variables."""

from typing import Annotated, Literal

from pydantic import Field

from ...core.settings import Settings
from ...core.variable_types import AnyCase, WholeNumber


class ProbeSettings(Settings):
    probe_level: Annotated[Literal["quick", "bandwidth", "soak", "peer", "fabric"], AnyCase] | None = Field(
        default=None,
        description="How much to prove. By default each port is tested on loopback, and then across the fabric if the "
        "run has a peer for it; provision does the second test only for ports that changed. quick tests only loopback. "
        "bandwidth and soak also stream data. peer requires the test across the fabric for every port. "
        "fabric is peer, and then all ports stream across the fabric at once, to find slow ports and uplinks.",
        examples=["bandwidth"],
    )
    probe_duration: WholeNumber | None = Field(
        default=None,
        ge=1,
        le=86400,
        description="Seconds to stream for. Default: 2 for bandwidth and for each round of fabric, 60 for soak.",
        examples=[600],
    )
    probe_wait: WholeNumber = Field(
        default=60,
        ge=0,
        le=3600,
        description="Seconds to wait for ports to become ACTIVE after a change in the cluster.",
        examples=[120],
    )
    probe_timeout: WholeNumber = Field(
        default=20,
        ge=1,
        le=600,
        description="Seconds after which a port's probe is ended and reported as hung.",
        examples=[60],
    )
    probe_user: str | None = Field(
        default=None,
        description="The user that the probe runs as. Default: nobody. root hides memlock and permission faults.",
        examples=["slurm"],
    )
