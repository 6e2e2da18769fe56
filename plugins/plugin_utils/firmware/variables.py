"""The variables of firmware and of its activation."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ...module_utils.finding import InvalidValue
from ...module_utils.firmware import options
from ...module_utils.firmware.compare import Policy
from ..inventory.types import AlsoWrittenAs, AnyCase, OneOrMany, Variables, WholeNumber
from .sources import ImageSource, from_text

Permission = Annotated[Literal["refuse", "allow"], AnyCase]
Seconds = Annotated[WholeNumber, Field(ge=0, le=86400)]


def _parse_batch(value: object) -> str:
    text = str(value).replace(" ", "")
    if not re.fullmatch("[1-9][0-9]{0,5}|([1-9][0-9]?|100)%", text):
        raise InvalidValue(f"{value!r} is not a batch size; write a number of hosts, or a share such as 25%")
    return text


class FirmwareVariables(Variables):
    firmware_images: OneOrMany[Annotated[ImageSource, BeforeValidator(from_text), AlsoWrittenAs("string")]] = Field(
        default=[],
        description="Images on the controller: a .bin, the vendor's .zip, a folder of them, or {url, sha256}. "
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
    firmware_psid_change: Annotated[dict[str, str], BeforeValidator(options.parse_psid_change)] = Field(
        default={}, description="Maps a card's PSID to the PSID whose image it is to get. No other is cross-flashed."
    )
    activation: Annotated[Literal["manual", "reset", "reboot"], AnyCase] = Field(
        default="manual", description="How far Linkup may go to load the firmware and port modes that it staged."
    )
    activation_canary: Annotated[Literal["require", "skip"], AnyCase] = Field(
        default="require", description="Whether a host waits until another with its PSID has proven the change."
    )
    activation_batch: Annotated[str, BeforeValidator(_parse_batch), AlsoWrittenAs("integer")] = Field(
        default="25%", description="How many hosts are changed at once: a number, or a share of the inventory."
    )
    activation_drain: str | None = Field(
        default=None, description="A shell command that takes the host out of service and ends once it is idle."
    )
    activation_resume: str | None = Field(
        default=None, description="A shell command that brings a drained host back once it is proven."
    )
    activation_last_manager: Permission = Field(
        default="refuse", description="Whether the fabric's only live subnet manager may be taken down."
    )
    activation_wait: Seconds = Field(
        default=120, description="The most seconds to wait for links after a reset or a reboot."
    )
    activation_reboot_timeout: Seconds = Field(
        default=1200, description="The most seconds to wait for a host to come back from a reboot."
    )

    @property
    def firmware_policy(self) -> Policy:
        return Policy(
            self.firmware_versions,
            self.firmware_psid_change,
            downgrade=self.firmware_downgrade == "allow",
            non_failsafe=self.firmware_non_failsafe == "allow",
        )

    @property
    def interruption_options(self) -> dict[str, object]:
        """For the modules that take a card down. The resume command has a step of its own, after the proof."""
        drain = {"drain": self.activation_drain} if self.activation_drain else {}
        return {**drain, "last_manager": self.activation_last_manager, "wait": self.activation_wait}
