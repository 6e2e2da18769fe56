"""One host's rdma_ variables."""

from typing import Annotated, TypeVar

from pydantic import BeforeValidator, Field

from ...module_utils.devices.port_options import parse_boolean
from .port_variables import PortVariables
from .report_variables import ReportVariables
from .variable_types import WholeNumber

View = TypeVar("View", bound="Settings")


class Settings(ReportVariables, PortVariables):
    """The variables of no subject. A subject declares its own in a subclass, and a host's settings are of all those."""

    enabled: Annotated[bool, BeforeValidator(parse_boolean)] = Field(
        default=True,
        description="false leaves the host out of every playbook, role and command. It is not contacted, and of its "
        "variables only rdma_ports and rdma_port_guids are read. It keeps the partitions that it has.",
        examples=[False],
    )
    lock_timeout: WholeNumber = Field(
        default=300,
        ge=5,
        description="Seconds after which the lock of a run that was killed expires. A live run renews its lock.",
        examples=[600],
    )

    @classmethod
    def of(cls: type[View], settings: "Settings") -> View:
        """The same settings, typed with this subject's variables."""
        assert isinstance(settings, cls)
        return settings
