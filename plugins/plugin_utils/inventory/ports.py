"""The variable that says which ports must work."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ...module_utils import selection
from ...module_utils.hardware import parse_model
from ...module_utils.identifiers import parse_mode
from .types import Guid, Model, OneOrMany, PciAddress, Psid, Variables


class PortMatch(Model):
    pci: PciAddress | None = None
    psid: Psid | None = None
    guid: Guid | None = None
    model: Annotated[str, BeforeValidator(parse_model)] | None = None
    device: Annotated[str, BeforeValidator(selection.parse_device)] | None = None
    port: Annotated[int, BeforeValidator(selection.parse_port_number)] | None = None

    def as_match(self) -> selection.Match:
        return selection.Match(**dict(self))


class PortEntry(Model):
    match: PortMatch | None = None
    mode: Annotated[str, BeforeValidator(parse_mode)] | None = None
    min_rate: Annotated[float, BeforeValidator(selection.parse_rate)] | None = None


class PortVariables(Variables):
    ports: OneOrMany[PortEntry] = Field(
        default=[], description="The ports that must work, with their mode and lowest rate. Default: all with a link."
    )

    @property
    def port_requests(self) -> list[selection.PortRequest]:
        return [
            selection.PortRequest(
                entry.match.as_match() if entry.match else selection.Match(), entry.mode, entry.min_rate
            )
            for entry in self.ports
        ]

    @property
    def ports_option(self) -> list[dict[str, object]]:
        """The same, as a module's `ports` option."""
        return [entry.model_dump(exclude_none=True) for entry in self.ports]
