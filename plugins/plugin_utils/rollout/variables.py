"""The variables of a rollout."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ...module_utils.base.finding import InvalidValue
from ..core.settings import Settings
from ..core.variable_types import AlsoWrittenAs, AnyCase, OneOrMany, WholeNumber

Permission = Annotated[Literal["refuse", "allow"], AnyCase]
Seconds = Annotated[WholeNumber, Field(ge=0, le=86400)]


def _parse_batch(value: object) -> str:
    text = str(value).replace(" ", "")
    if not re.fullmatch("[1-9][0-9]{0,5}|([1-9][0-9]?|100)%", text):
        raise InvalidValue(f"{value!r} is not a batch size; write a number of hosts, or a share such as 25%")
    return text


def _split_at_commas(value: object) -> object:
    """Reads a list as -e gives it: a,b."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


Names = Annotated[OneOrMany[str], BeforeValidator(_split_at_commas)]


class RolloutSettings(Settings):
    activation: Annotated[Literal["manual", "reset", "reboot"], AnyCase] = Field(
        default="manual",
        description="How far Linkup may go to load what it has staged on a card: not at all, with a reset of the "
        "card, or also with a reboot.",
        examples=["reset"],
    )
    canary: bool | None = Field(
        default=None,
        description="true makes this host the first to get a change. false means that it is never first.",
        examples=[True],
    )
    forget_canary: Names = Field(
        default=[],
        description="Canaries that the other hosts stop waiting for, so that another host is put at risk. "
        "Give it for one run, with -e.",
        examples=[["gpu01"]],
    )
    activation_canary: Annotated[Literal["require", "skip"], AnyCase] = Field(
        default="require",
        description="Whether a host waits until another with its PSID has proven the change.",
        examples=["skip"],
    )
    activation_batch: Annotated[str, BeforeValidator(_parse_batch), AlsoWrittenAs("integer")] = Field(
        default="25%",
        description="How many hosts are changed at once: a number, or a share of the inventory.",
        examples=[4, "10%"],
    )
    activation_apart: Names = Field(
        default=[],
        description="Inventory groups of which no two hosts are ever taken down at once.",
        examples=[["storage"]],
    )
    activation_drain: str | None = Field(
        default=None,
        description="A shell command that takes the host out of service and ends once it is idle.",
        examples=["systemctl stop slurmd"],
    )
    activation_resume: str | None = Field(
        default=None,
        description="A shell command that brings a drained host back once it is proven.",
        examples=["systemctl start slurmd"],
    )
    activation_last_manager: Permission = Field(
        default="refuse",
        description="Whether the fabric's only live subnet manager may be taken down.",
        examples=["allow"],
    )
    vfs_in_use: Permission = Field(
        default="refuse",
        description="Whether virtual functions are taken from the guests, containers and processes that use them: for "
        "a new number of VFs, a reset, a reboot or a change of PFC.",
        examples=["allow"],
    )
    activation_wait: Seconds = Field(
        default=120, description="The most seconds to wait for links after a reset or a reboot.", examples=[300]
    )
    activation_reboot_timeout: Seconds = Field(
        default=1200, description="The most seconds to wait for a host to come back from a reboot.", examples=[1800]
    )

    @property
    def interruption_options(self) -> dict[str, Any]:
        """For the modules that take a card down. The resume command has a step of its own, after the proof."""
        drain = {"drain": self.activation_drain} if self.activation_drain else {}
        policies = {"last_manager": self.activation_last_manager, "vfs_in_use": self.vfs_in_use}
        return {**drain, **policies, "wait": self.activation_wait}
