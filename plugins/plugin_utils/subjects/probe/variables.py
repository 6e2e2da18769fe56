"""The probe variables."""

from typing import Annotated, Literal

from pydantic import Field

from ...core.settings import Settings
from ...core.variable_types import AnyCase, WholeNumber


class ProbeSettings(Settings):
    probe_level: Annotated[Literal["quick", "bandwidth", "soak", "peer"], AnyCase] | None = Field(
        default=None,
        description="How much to prove: quick, bandwidth, soak or peer. Default: loopback, and then across the fabric "
        "wherever the run has a peer; provision crosses only with ports that changed. quick stays on loopback.",
    )
    probe_duration: WholeNumber | None = Field(
        default=None, ge=1, le=86400, description="Seconds to stream for. Default: 2 for bandwidth, 60 for soak."
    )
    probe_wait: WholeNumber = Field(
        default=60,
        ge=0,
        le=3600,
        description="Seconds to wait for ports to become ACTIVE after a change in the cluster.",
    )
    probe_timeout: WholeNumber = Field(
        default=20, ge=1, le=600, description="Seconds after which a port's probe is ended and reported as hung."
    )
    probe_user: str | None = Field(
        default=None, description="Who to probe as. Default: nobody. root hides memlock and permission faults."
    )
