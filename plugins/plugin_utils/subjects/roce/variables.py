"""The RoCE variables."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from ....module_utils.devices.selection import Match
from ....module_utils.maintenance.policies import parse_choice
from ....module_utils.network.addresses import parse_address
from ....module_utils.network.backends.choice import AUTO, parse_backend
from ....module_utils.subjects.roce import qos, request
from ...core.port_variables import PortMatch
from ...core.settings import Settings
from ...core.variable_types import AlsoWrittenAs, AnyCase, Model, OneOrMany, WholeNumber

UNMANAGED = "none"

Mode = Annotated[str, BeforeValidator(lambda mode: parse_choice(mode, qos.LOSSLESS, qos.LOSSY, UNMANAGED))]
Dscp = Annotated[int, BeforeValidator(qos.parse_dscp)]
Priority = Annotated[int, BeforeValidator(qos.parse_priority)]


class RoceEntry(Model):
    """One rail, or one VLAN on a rail."""

    address: OneOrMany[Annotated[str, BeforeValidator(parse_address)]] = Field(
        default=[], description="An IPv4 or IPv6 address with its prefix length, or a list of them. Required."
    )
    match: PortMatch | None = Field(
        default=None, description="Which port, written as in rdma_ports. Required unless only one port can be meant."
    )
    mtu: Annotated[int, BeforeValidator(request.parse_mtu)] | None = Field(
        default=None, description="In bytes. RDMA's largest MTU needs 4192 or more. Default: it stays as it is."
    )
    vlan: Annotated[int, BeforeValidator(request.parse_vlan)] | None = Field(
        default=None, description="The VLAN ID, from 1 to 4094. Default: untagged."
    )
    gateway: OneOrMany[Annotated[str, BeforeValidator(request.parse_gateway)]] = Field(
        default=[], description="The router for traffic from this rail's address. One for each IP version at most."
    )
    routes: OneOrMany[Annotated[str, BeforeValidator(request.parse_route)]] = Field(
        default=[],
        description="Networks that the whole host reaches through this gateway, for programs that choose no source "
        "address.",
    )

    def as_request(self) -> request.Request:
        match = self.match.as_match() if self.match else Match()
        return request.Request(self.address, match, self.mtu, self.vlan, self.gateway, self.routes)


class QosEntry(Model):
    """The traffic class of RDMA data. It is usually written as its mode alone."""

    mode: Mode | None = Field(default=None, description="lossless (with PFC), lossy (without) or none. Required.")
    dscp: Dscp | None = Field(default=None, description="Marks the data, from 0 to 63. Default: 26.")
    priority: Priority | None = Field(default=None, description="Of the data, from 0 to 7. Default: dscp divided by 8.")
    cnp_dscp: Dscp | None = Field(default=None, description="Marks congestion notifications. Default: 48.")
    cnp_priority: Priority | None = Field(
        default=None, description="Of congestion notifications. Default: cnp_dscp divided by 8."
    )
    cable: Annotated[int, BeforeValidator(qos.parse_cable)] | None = Field(
        default=None, description="The cable's length in metres, which sizes the buffer for PFC. Default: it stays."
    )

    def as_qos(self) -> qos.Qos | None:
        return None if self.mode == UNMANAGED else qos.parse_qos(dict(self))


def _consistent_rail(entry: RoceEntry) -> RoceEntry:
    request.checked(entry.as_request())
    return entry


def _consistent_qos(entry: QosEntry) -> QosEntry:
    entry.as_qos()
    return entry


def _address_alone(value: object) -> object:
    return {"address": value} if isinstance(value, str) else value


def _mode_alone(value: object) -> object:
    # YAML reads off and no as false.
    return {"mode": UNMANAGED if value is False else value} if isinstance(value, str | bool) else value


Rail = Annotated[RoceEntry, BeforeValidator(_address_alone), AfterValidator(_consistent_rail), AlsoWrittenAs("string")]
Qos = Annotated[QosEntry, BeforeValidator(_mode_alone), AfterValidator(_consistent_qos), AlsoWrittenAs("string")]


class RoceSettings(Settings):
    roce: OneOrMany[Rail] = Field(
        default=[],
        description="This host's IP interfaces on RoCE ports. Interfaces that Linkup made and that are no longer "
        "listed are removed, and [] removes all of them. Default: the interfaces stay as they are.",
        examples=[[{"match": {"pci": "0000:1a:00.0"}, "address": "10.1.0.5/24", "gateway": "10.1.0.1", "mtu": 9000}]],
    )
    roce_qos: Qos | None = Field(
        default=None,
        description="The traffic class of this host's RoCE ports: lossless or lossy, or a mapping with mode. none "
        "stops applying it at boot. Default: the settings stay as they are.",
        examples=["lossless", {"mode": "lossless", "dscp": 26, "priority": 3, "cnp_dscp": 48, "cable": 30}],
    )
    roce_manager: Annotated[str, BeforeValidator(parse_backend)] = Field(
        default=AUTO,
        description="The network manager that keeps the RoCE interfaces: networkd, networkmanager, wicked, ifcfg or "
        "ifupdown. auto takes the first of these that runs.",
        examples=["networkmanager"],
    )
    roce_adopt: bool = Field(
        default=False, description="Take over a RoCE interface that something else has configured.", examples=[True]
    )
    roce_management_link: Annotated[Literal["refuse", "allow"], AnyCase] = Field(
        default="refuse",
        description="Whether Linkup may change a RoCE port that carries the default route or Ansible's connection. "
        "The host then rolls its addresses back unless the controller reaches it again.",
        examples=["allow"],
    )
    roce_timeout: Annotated[WholeNumber, Field(ge=1, le=3600)] = Field(
        default=30, description="How many seconds RoCE interfaces may take to come up.", examples=[120]
    )

    @property
    def roce_is_set(self) -> bool:
        """Whether the inventory sets rdma_roce. If not, as when a host_vars file is lost, nothing is removed."""
        return "roce" in self.model_fields_set

    @property
    def wanted_qos(self) -> qos.Qos | None:
        return self.roce_qos.as_qos() if self.roce_qos else None
