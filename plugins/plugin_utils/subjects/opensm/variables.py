"""The variables of subnet managers and partitions."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ...core.port_variables import PortMatch
from ...core.settings import Settings
from ...core.variable_types import AlsoWrittenAs, AnyCase, ControllerPath, Model, OneOrMany, WholeNumber
from .declared import DeclaredGuids
from .partition import Partitions
from .sm_options import SmOptions, parse_prefix

SM_GROUP = "subnet_managers"


def _name_or_match(value: object) -> object:
    return {"name": value} if isinstance(value, str) else value


Ports = OneOrMany[Annotated[PortMatch, BeforeValidator(_name_or_match), AlsoWrittenAs("string")]]


class SubnetPrefix(Model):
    ports: Ports = Field(description="The SM host's ports on that fabric, written as in rdma_sm_ports.")
    prefix: Annotated[int, BeforeValidator(parse_prefix), AlsoWrittenAs("string")] = Field(
        description="The subnet prefix: 64 bits in hex."
    )


class OpensmSettings(Settings):
    partitions: Partitions = Field(
        default=[],
        description="The partitions, each with its P_Key and its members.",
        examples=[[{"name": "jobs", "pkey": "0x0020", "full": ["compute"], "ipoib": True}]],
    )
    default_partition: Annotated[Literal["limited", "full"], AnyCase] | None = Field(
        default=None,
        description="Every port's membership of the default partition: limited keeps the partitions apart, and full "
        "lets all ports talk. Required as soon as there are partitions.",
        examples=["limited"],
    )
    port_guids: DeclaredGuids = Field(
        default={},
        description="This host's port GUIDs, so that it can be a member before Linkup has seen it. "
        "For a partition with ports, write them under their names in rdma_ports, as in {rails: [GUID, GUID]}.",
        examples=[["0x0002c90300000011"]],
    )
    known_guids_file: ControllerPath | None = Field(
        default=None,
        description="Where the controller keeps each host's last known port GUIDs. "
        "Default: .linkup/port-guids.json beside the inventory.",
        examples=["state/port-guids.json"],
    )
    sm_priority: Annotated[WholeNumber, Field(ge=0, le=15)] | None = Field(
        default=None,
        description="For a host of subnet_managers: 0 to 15. The SM with the highest priority becomes master. "
        "Default: 15 for the group's first host by name, 14 for the next, and so on.",
        examples=[15],
    )
    sm_options: SmOptions = Field(
        default={},
        description="Any options of opensm.conf, by name.",
        examples=[{"routing_engine": "ftree", "qos": True}],
    )
    sm_ports: Ports = Field(
        default=[],
        description="The ports that opensm may use, each written as a name or a match of rdma_ports. "
        "Default: those of rdma_ports, or else all. Never one with state: unused or rdma: false.",
        examples=[["rails"], [{"device": "mlx5_0"}]],
    )
    sm_subnet_prefixes: OneOrMany[SubnetPrefix] = Field(
        default=[],
        description="Sets or changes fabrics' subnet prefixes. "
        "Default: a live fabric keeps its prefix, and a new one gets the lowest that is free.",
        examples=[[{"ports": "storage", "prefix": "0xfe80000000000001"}]],
    )
    sm_adopt: bool = Field(
        default=False,
        description="Replace an opensm.conf or partitions.conf that Linkup did not write. A copy is kept beside it. "
        "Refused while that opensm.conf sets an option that rdma_sm_options lacks.",
        examples=[True],
    )
    sm_foreign_master: Annotated[Literal["refuse", "allow"], AnyCase] = Field(
        default="refuse",
        description="Whether opensm is started or changed where the master SM is a switch, UFM or another host. "
        "With allow, the higher priority takes the fabric, and a standby outside the inventory is only a warning.",
        examples=["allow"],
    )
    sm_inbox_on_ndr: Annotated[Literal["refuse", "allow"], AnyCase] = Field(
        default="refuse",
        description="Whether the distribution's opensm is started on an NDR or XDR link, where it is reported to lose "
        "all but small packets. NVIDIA's opensm needs no such permission.",
        examples=["allow"],
    )
    sm_timeout: Annotated[WholeNumber, Field(ge=1, le=3600)] = Field(
        default=30,
        description="How many seconds opensm may take to come up, and to set the P_Keys of one more port.",
        examples=[120],
    )
