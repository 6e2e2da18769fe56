"""The variable of card settings."""

from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from ....module_utils.devices.selection import Match
from ....module_utils.subjects.card_settings.entries import Entry, parse_names, parse_settings
from ...core.port_variables import PortMatch
from ...core.variable_types import AlsoWrittenAs, AnyCase, Model, OneOrMany
from ..activation.api import ActivationSettings


def _spelt_in_full(value: object) -> dict[str, str]:
    return {name: each.in_full for name, each in parse_settings(value).items()}


class SettingsEntry(Model):
    match: PortMatch | None = Field(
        default=None, description="The cards that have such a port, as in rdma_ports. Without it, all cards."
    )
    settings: Annotated[dict[str, Any], BeforeValidator(_spelt_in_full)] = Field(
        default={},
        description="Values by the names that mstconfig prints. Without _P1 or _P2, a port's setting is for each "
        "matching port.",
    )
    others: Annotated[Literal["keep", "default"], AnyCase] | None = Field(
        default=None, description="Whether the settings that are not named are kept, or go back to their defaults."
    )
    allow: Annotated[list[str], BeforeValidator(parse_names), AlsoWrittenAs("string")] = Field(
        default=[], description="The settings that may change although they can cut the host off or stop its boot."
    )

    @cached_property
    def parsed(self) -> Entry:
        match = self.match.as_match() if self.match else Match()
        return Entry(match, parse_settings(self.settings), self.others, tuple(self.allow))


class CardSettingsVariables(ActivationSettings):
    card_settings: OneOrMany[SettingsEntry] = Field(
        default=[],
        description="Settings of mstconfig or mlxconfig, for the cards that match. A later entry wins.",
        examples=[
            [{"match": {"model": "ConnectX-7"}, "settings": {"ADVANCED_PCI_SETTINGS": True, "MAX_ACC_OUT_READ": 44}}]
        ],
    )

    @property
    def manages_card_settings(self) -> bool:
        return bool(self.card_settings) or any(request.vfs for request in self.port_requests)
