"""The variables that say whether, and on what terms, a host takes part in a run."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ...module_utils.port_options import parse_boolean
from .types import Variables, WholeNumber


class ParticipationVariables(Variables):
    enabled: Annotated[bool, BeforeValidator(parse_boolean)] = Field(
        default=True,
        description="false leaves the host out of every playbook, role and command. It is not contacted, and of its "
        "variables only rdma_ports and rdma_port_guids are read. It keeps the partitions that it has.",
    )
    lock_timeout: WholeNumber = Field(
        default=300,
        ge=5,
        description="Seconds after which the lock of a run that was killed lapses. A live run renews its lock.",
    )
