"""The variables of resets."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ....module_utils.base.identifiers import parse_pci
from ...core.variable_types import OneOrMany
from ...rollout.variables import Permission, RolloutSettings


class ActivationSettings(RolloutSettings):
    activation_reset_shared: OneOrMany[Annotated[str, BeforeValidator(parse_pci)]] = Field(
        default=[],
        description="The PCI addresses of BlueField and multi-host cards that may be reset, "
        "although that also takes down their Arm side or their other hosts.",
        examples=[["0000:41:00.0"]],
    )
    activation_foreign_settings: Permission = Field(
        default="refuse",
        description="Whether a reset or a reboot may also load a card setting that somebody else has left pending.",
        examples=["allow"],
    )
