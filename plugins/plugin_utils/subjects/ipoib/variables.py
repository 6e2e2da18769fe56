"""The IPoIB variables."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ....module_utils.base.finding import InvalidValue
from ....module_utils.devices.selection import Match
from ....module_utils.subjects.ipoib import request
from ....module_utils.subjects.ipoib.managers.choice import AUTO, parse_manager
from ...core.port_variables import PortMatch
from ...core.settings import Settings
from ...core.variable_types import AlsoWrittenAs, Model, OneOrMany, WholeNumber
from ..opensm.partition import Pkey


class IpoibEntry(Model):
    """`partition` is a name from rdma_partitions. `pkey` stands in for it where someone else manages the fabric."""

    address: OneOrMany[Annotated[str, BeforeValidator(request.parse_address)]] = Field(default=[])
    partition: Annotated[str, BeforeValidator(lambda name: str(name).strip())] | None = None
    pkey: Pkey | None = None
    match: PortMatch | None = None
    mtu: Annotated[int, BeforeValidator(request.parse_mtu)] | None = None
    mode: Annotated[str, BeforeValidator(request.parse_mode)] = request.DATAGRAM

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
        description="This host's IP interfaces on InfiniBand, each with its address and any of partition, pkey, match, "
        "mtu and mode. One that leaves the list is removed from the host, and [] removes all. "
        "Default: the interfaces stay as they are.",
    )
    ipoib_manager: Annotated[str, BeforeValidator(parse_manager)] = Field(
        default=AUTO,
        description="Which network manager keeps them: networkd, networkmanager, wicked, ifcfg or ifupdown. "
        "With auto, the first of these that runs.",
    )
    ipoib_adopt: bool = Field(
        default=False, description="Take over an IPoIB interface that something else has configured."
    )
    ipoib_timeout: Annotated[WholeNumber, Field(ge=1, le=3600)] = Field(
        default=30, description="How many seconds IPoIB interfaces may take to come up."
    )

    @property
    def ipoib_is_set(self) -> bool:
        """A variable that is merely absent, as when a host_vars file is lost, removes nothing."""
        return "ipoib" in self.model_fields_set
