"""One entry of rdma_partitions."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ....module_utils.base.finding import InvalidValue
from ....module_utils.base.identifiers import parse_guid
from ....module_utils.devices.port_options import parse_rate
from ....module_utils.subjects.opensm import codes
from ...core.port_variables import PortName
from ...core.variable_types import AlsoWrittenAs, Model, OneOrMany, WholeNumber

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _parse_name(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise InvalidValue(f'{value!r} is not a name; write one in quotes, as in "storage"')
    return str(value).strip()


def _parse_member(value: object) -> str:
    """A number can only be a GUID. Text is looked up once the inventory's hosts and groups are known."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, int) and not isinstance(value, bool):
        return parse_guid(value)
    raise InvalidValue(f"{value!r} is not a member; write a group, a host or a port GUID, in quotes")


def _parse_mtu(value: object) -> int:
    text = str(value).strip().lower()
    # An interface's MTU is its group's less the 4 bytes of the IPoIB header, so either number means the same group.
    for mtu in codes.MTU_CODES:
        if text in (str(mtu), str(mtu - 4), f"{mtu / 1024:g}k"):
            return mtu
    raise InvalidValue(f"{value!r} is not an InfiniBand MTU; write it in bytes: 256, 512, 1024, 2048 or 4096")


def _parse_group_rate(value: object) -> float:
    rate = parse_rate(value)
    if rate not in codes.RATE_CODES:
        rates = ", ".join(f"{known:g}" for known in sorted(codes.RATE_CODES))
        raise InvalidValue(f"{value!r} is not an InfiniBand rate; write it in Gb/s: one of {rates}")
    return rate


def _switch_or_mapping(value: Any) -> Any:
    switch = _SWITCHES.get(str(value).strip().lower())
    return value if switch is None else {} if switch else None


def _not_empty(names: list[str]) -> list[str]:
    if not names:
        raise InvalidValue("an empty list names no port; write a name of rdma_ports, or remove the key for all ports")
    return names


class BroadcastGroup(Model):
    """A partition's IPoIB network."""

    mtu: Annotated[int, BeforeValidator(_parse_mtu)] = Field(
        default=codes.DEFAULT_MTU, description="The MTU in bytes: 256, 512, 1024, 2048 or 4096."
    )
    rate: Annotated[float, BeforeValidator(_parse_group_rate)] = Field(
        default=codes.DEFAULT_RATE, description="The multicast rate in Gb/s. A slower port cannot join."
    )


Pkey = Annotated[int, BeforeValidator(codes.parse_pkey), AlsoWrittenAs("string")]
Members = OneOrMany[Annotated[str, BeforeValidator(_parse_member)]]


class Partition(Model):
    """An InfiniBand partition."""

    name: Annotated[str, BeforeValidator(_parse_name)] = Field(description="Any text. opensm goes by the P_Key alone.")
    pkey: Pkey = Field(
        description="The P_Key, from 0x0001 to 0x7ffe. An entry with 0x7fff adds to the default partition."
    )
    full: Members = Field(default=[], description="Groups, hosts or port GUIDs that reach every other member.")
    limited: Members = Field(default=[], description="Members that reach only full members.")
    both: Members = Field(
        default=[], description="Members with both forms of the P_Key, under the option allow_both_pkeys."
    )
    ports: Annotated[OneOrMany[PortName], AfterValidator(_not_empty)] = Field(
        default=[], description="Names from rdma_ports. A host joins only with these ports. Default: all."
    )
    ipoib: Annotated[BroadcastGroup | None, BeforeValidator(_switch_or_mapping), AlsoWrittenAs("boolean")] = Field(
        default=None, description="true, or an MTU and a rate, gives the partition an IPoIB network."
    )
    sl: Annotated[WholeNumber, Field(ge=0, le=15)] = Field(
        default=0, description="The service level. It counts only under the option qos."
    )
    index0: bool = Field(default=False, description="Puts the P_Key first in its members' tables.")
    trusted: bool = Field(default=False, description="Allows a host of subnet_managers to be a member.")

    @property
    def listed(self) -> dict[str, list[str]]:
        """The members as written, from the weakest kind to the strongest."""
        return {codes.LIMITED: self.limited, codes.FULL: self.full, codes.BOTH: self.both}


def _distinct(partitions: list[Partition]) -> list[Partition]:
    by_key: dict[int, Partition] = {}
    by_name: dict[str, Partition] = {}
    for partition in partitions:
        if (other := by_key.setdefault(partition.pkey, partition)) is not partition:
            raise InvalidValue(
                f"{other.name!r} and {partition.name!r} both have the key {partition.pkey:#06x} (the bit 0x8000 only "
                "marks full membership), so opensm would merge them; give one another key"
            )
        if by_name.setdefault(partition.name.lower(), partition) is not partition:
            raise InvalidValue(f"two partitions are named {partition.name!r}; rename one")
    return partitions


Partitions = Annotated[OneOrMany[Partition], AfterValidator(_distinct)]
