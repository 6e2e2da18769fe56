"""The IPoIB variables."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ....module_utils.base.finding import InvalidValue
from ....module_utils.devices.selection import Match
from ....module_utils.network.addresses import parse_address
from ....module_utils.network.backends.choice import AUTO, parse_backend
from ....module_utils.network.interface import DATAGRAM
from ....module_utils.subjects.ipoib import request
from ...core.port_variables import PortMatch
from ...core.settings import Settings
from ...core.variable_types import AlsoWrittenAs, Model, OneOrMany, WholeNumber
from ..opensm.api import Pkey


class IpoibEntry(Model):
    """One IPoIB interface."""

    address: OneOrMany[Annotated[str, BeforeValidator(parse_address)]] = Field(
        default=[], description="An IPv4 or IPv6 address with its prefix length, or a list of them. Required."
    )
    partition: Annotated[str, BeforeValidator(lambda name: str(name).strip())] | None = Field(
        default=None, description="A name from rdma_partitions. Default: the first partition in the port's P_Key table."
    )
    pkey: Pkey | None = Field(
        default=None, description="Use this instead of partition where a switch or UFM manages the partitions."
    )
    match: PortMatch | None = Field(
        default=None, description="Which port, written as in rdma_ports. Default: the first that is in the partition."
    )
    mtu: Annotated[int, BeforeValidator(request.parse_mtu)] | None = Field(
        default=None, description="In bytes. Default: the partition's MTU minus 4, or 65520 in connected mode."
    )
    mode: Annotated[str, BeforeValidator(request.parse_mode)] = Field(
        default=DATAGRAM, description="datagram or connected."
    )

    @property
    def names_a_partition(self) -> bool:
        return self.partition is not None or self.pkey is not None

    @property
    def port_names(self) -> list[str]:
        return (self.match and self.match.name) or []

    def as_request(self) -> request.Request:
        match = self.match.as_match() if self.match else Match()
        return request.Request(self.address, self.pkey, match, self.mtu, self.mode)


def _consistent(entry: IpoibEntry) -> IpoibEntry:
    if entry.partition is not None and entry.pkey is not None:
        raise InvalidValue("partition and pkey say the same thing; keep one")
    request.checked(entry.as_request())
    return entry


def _address_alone(value: object) -> object:
    return {"address": value} if isinstance(value, str) else value


Interface = Annotated[IpoibEntry, BeforeValidator(_address_alone), AfterValidator(_consistent), AlsoWrittenAs("string")]


class IpoibSettings(Settings):
    ipoib: OneOrMany[Interface] = Field(
        default=[],
        description="This host's IP interfaces on InfiniBand. Interfaces that Linkup made and that are no longer "
        "listed are deleted, and [] deletes all of them. Default: the interfaces stay as they are.",
        examples=[[{"address": "10.10.0.5/16"}, {"address": "10.20.0.5/16", "pkey": "0x0010", "mtu": 2044}]],
    )
    ipoib_manager: Annotated[str, BeforeValidator(parse_backend)] = Field(
        default=AUTO,
        description="The network manager that keeps the IPoIB interfaces: networkd, networkmanager, wicked, ifcfg or "
        "ifupdown. auto takes the first of these that runs.",
        examples=["networkmanager"],
    )
    ipoib_adopt: bool = Field(
        default=False, description="Take over an IPoIB interface that something else has configured.", examples=[True]
    )
    ipoib_timeout: Annotated[WholeNumber, Field(ge=1, le=3600)] = Field(
        default=30, description="How many seconds IPoIB interfaces may take to come up.", examples=[120]
    )

    @property
    def ipoib_is_set(self) -> bool:
        """Whether the inventory sets rdma_ipoib. If not, as when a host_vars file is lost, nothing is removed."""
        return "ipoib" in self.model_fields_set
