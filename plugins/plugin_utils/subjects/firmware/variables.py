"""The variables of firmware and of its activation."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ....module_utils.base.identifiers import parse_pci
from ....module_utils.maintenance import policies as options
from ....module_utils.subjects.firmware.compare import Policy
from ...core.variable_types import AlsoWrittenAs, AnyCase, OneOrMany
from ...rollout.variables import Permission, RolloutSettings
from .sources import ImageSource, from_text


class FirmwareSettings(RolloutSettings):
    firmware_images: OneOrMany[Annotated[ImageSource, BeforeValidator(from_text), AlsoWrittenAs("string")]] = Field(
        default=[],
        description="Images on the controller: a .bin, the vendor's .zip, a directory of them, or {url, sha256}. "
        "Each card gets the newest of its PSID.",
    )
    firmware_versions: Annotated[dict[str, str], BeforeValidator(options.parse_versions)] = Field(
        default={}, description="The version to burn for a PSID, in place of the newest."
    )
    firmware_downgrade: Permission = Field(
        default="refuse", description="Whether an image that is older than the card's firmware may be burned."
    )
    firmware_non_failsafe: Permission = Field(
        default="refuse", description="Whether to risk a burn that a power cut would leave unable to boot."
    )
    firmware_without_backup: Permission = Field(
        default="refuse", description="Whether a card may be burned after the backup of its flash has failed."
    )
    firmware_psid_change: Annotated[dict[str, str], BeforeValidator(options.parse_psid_change)] = Field(
        default={}, description="Maps a card's PSID to the PSID whose image it is to get. No other is cross-flashed."
    )
    activation: Annotated[Literal["manual", "reset", "reboot"], AnyCase] = Field(
        default="manual", description="How far Linkup may go to load the firmware and port modes that it staged."
    )
    activation_reset_shared: OneOrMany[Annotated[str, BeforeValidator(parse_pci)]] = Field(
        default=[],
        description="The PCI addresses of BlueField and multi-host cards that may be reset, "
        "although that also takes down their Arm side or their other hosts.",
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
