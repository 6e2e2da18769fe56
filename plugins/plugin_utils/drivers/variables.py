"""The drivers' variables."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ...module_utils.hardware import parse_model
from ..inventory.types import OneOrMany, Variables


class DriverVariables(Variables):
    cards: OneOrMany[Annotated[str, BeforeValidator(parse_model)]] = Field(
        default=[],
        description="Only for an image being built: the card models that it must serve. "
        "Linkup then installs and configures, and starts, loads, burns and probes nothing.",
    )
