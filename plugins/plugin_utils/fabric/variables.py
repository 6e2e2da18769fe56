"""The variables of subnet managers and partitions."""

from typing import Annotated, Literal

from pydantic import Field

from ..inventory.types import AnyCase, Guid, OneOrMany, Variables
from .partition import Partitions

MANAGERS = "subnet_managers"


class FabricVariables(Variables):
    partitions: Partitions = Field(default=[], description="The partitions, each with its key and its members.")
    default_partition: Annotated[Literal["limited", "full"], AnyCase] | None = Field(
        default=None,
        description="Every port's membership of the default partition: limited keeps the partitions apart, and full "
        "lets all ports talk. Required as soon as there are partitions.",
    )
    port_guids: OneOrMany[Guid] = Field(
        default=[], description="This host's port GUIDs, so that it can be a member before Linkup has seen it."
    )
