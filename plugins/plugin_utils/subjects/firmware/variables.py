"""The variables of firmware."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ....module_utils.maintenance.policies import parse_psid_change, parse_versions
from ....module_utils.subjects.firmware.compare import Policy
from ...core.variable_types import AlsoWrittenAs, OneOrMany
from ...rollout.variables import Permission, RolloutSettings
from .sources import ImageSource, from_text


class FirmwareSettings(RolloutSettings):
    firmware_images: OneOrMany[Annotated[ImageSource, BeforeValidator(from_text), AlsoWrittenAs("string")]] = Field(
        default=[],
        description="Images on the controller: a .bin, the vendor's .zip, a directory of them, or {url, sha256}. "
        "Each card gets the newest image of its PSID.",
        examples=[["firmware/"]],
    )
    firmware_versions: Annotated[dict[str, str], BeforeValidator(parse_versions)] = Field(
        default={},
        description="The version to burn for a PSID, instead of the newest.",
        examples=[{"MT_0000000223": "20.39.1002"}],
    )
    firmware_downgrade: Permission = Field(
        default="refuse",
        description="Whether to burn an image that is older than the card's firmware.",
        examples=["allow"],
    )
    firmware_non_failsafe: Permission = Field(
        default="refuse",
        description="Whether to burn when a power cut during the burn would leave the card unable to boot.",
        examples=["allow"],
    )
    firmware_without_backup: Permission = Field(
        default="refuse",
        description="Whether to burn a card after the backup of its flash has failed.",
        examples=["allow"],
    )
    firmware_psid_change: Annotated[dict[str, str], BeforeValidator(parse_psid_change)] = Field(
        default={},
        description="Maps a card's PSID to the PSID of the image that it gets. No other card is cross-flashed.",
        examples=[{"DEL2420110034": "MT_2420110034"}],
    )

    @property
    def firmware_policy(self) -> Policy:
        return Policy(
            self.firmware_versions,
            self.firmware_psid_change,
            downgrade=self.firmware_downgrade == "allow",
            non_failsafe=self.firmware_non_failsafe == "allow",
            without_backup=self.firmware_without_backup == "allow",
        )
