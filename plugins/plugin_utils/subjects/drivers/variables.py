"""The drivers' variables."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ....module_utils.base.hardware import parse_model
from ...core.settings import Settings
from ...core.variable_types import AnyCase, OneOrMany


class DriverSettings(Settings):
    cards: OneOrMany[Annotated[str, BeforeValidator(parse_model)]] = Field(
        default=[],
        description="Only for an image being built: the card models that it must serve. "
        "Linkup then installs and configures, and starts, loads, burns and probes nothing.",
        examples=[["ConnectX-6", "ConnectX-7"]],
    )
    device_names: Annotated[Literal["keep", "kernel", "persistent"], AnyCase] = Field(
        default="keep",
        description="What RDMA devices are called from the next boot: keep for the names that the host has, kernel "
        "for names such as mlx5_0, or persistent for rdma-core's names by slot, such as ibp65s0.",
        examples=["kernel"],
    )
