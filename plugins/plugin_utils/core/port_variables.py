"""The variable that says which ports must work."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ...module_utils.base.finding import InvalidValue
from ...module_utils.base.identifiers import parse_mode
from ...module_utils.devices import port_options
from ...module_utils.devices.selection import Match, PortRequest, VfOptions
from .variable_types import AlsoWrittenAs, Model, OneOrMany, Variables

PortName = Annotated[str, BeforeValidator(port_options.parse_port_name)]


def _one_or_many(key: str) -> BeforeValidator:
    return BeforeValidator(port_options.MATCH_PARSERS[key])


class PortMatch(Model):
    pci: Annotated[list[str], _one_or_many("pci")] | None = Field(
        default=None,
        description="The address of one PCI function, such as 0000:41:00.0. With port, function 0 stands for the "
        "whole card.",
    )
    psid: Annotated[list[str], _one_or_many("psid")] | None = Field(
        default=None, description="The board id, such as MT_0000000223."
    )
    guid: Annotated[list[str], _one_or_many("guid")] | None = Field(
        default=None, description="The port's GUID, not the node's. It changes with the port's mode."
    )
    model: Annotated[list[str], _one_or_many("model")] | None = Field(
        default=None, description="The exact model. ConnectX-6 does not match ConnectX-6 Dx."
    )
    device: Annotated[list[str], _one_or_many("device")] | None = Field(
        default=None, description="The RDMA device, such as mlx5_0. Names can change, so prefer any other key."
    )
    port: Annotated[list[int], _one_or_many("port")] | None = Field(
        default=None, description="The connector on the card, from 1."
    )
    name: Annotated[list[str], _one_or_many("name")] | None = Field(
        default=None, description="The name that an entry of rdma_ports gave the ports."
    )

    def as_match(self) -> Match:
        return Match(**{key: tuple(values) for key, values in self if values})


def _vf_key(key: str) -> BeforeValidator:
    return BeforeValidator(port_options.VF_PARSERS[key])


class Vfs(Model):
    count: Annotated[int, _vf_key("count")] = Field(description="How many VFs each port has. 0 removes them.")
    partition: Annotated[str, _vf_key("partition")] | None = Field(
        default=None, description="On InfiniBand, the partition of rdma_partitions that the VFs are full members of."
    )
    link: Annotated[str, _vf_key("link")] = Field(
        default="follow", description="follow: a VF has a link while its port has. up or down: it always or never has."
    )
    bind: Annotated[bool, _vf_key("bind")] = Field(
        default=True, description="false leaves new VFs without a driver, ready for virtual machines."
    )
    salt: Annotated[str, _vf_key("salt")] = Field(
        default="",
        description="Any text. It gives the VFs other GUIDs or MACs, as when two clusters with the same host names "
        "share a network.",
    )


class PortEntry(Model):
    match: PortMatch | None = Field(
        default=None, description="Which ports the entry is about. A port must meet all keys. Without it, all ports."
    )
    mode: Annotated[str, BeforeValidator(parse_mode)] | None = Field(
        default=None, description="ib or eth; on ConnectX-3 also auto."
    )
    min_rate: Annotated[float, BeforeValidator(port_options.parse_rate)] | None = Field(
        default=None, description="In Gb/s. A slower link is an error."
    )
    name: PortName | None = Field(default=None, description="Lets other variables refer to these ports.")
    count: Annotated[int, BeforeValidator(port_options.parse_count)] | None = Field(
        default=None, description="Exactly this many ports must match."
    )
    state: Annotated[str, BeforeValidator(port_options.parse_state)] | None = Field(
        default=None, description="unused leaves the port alone, and its card may be absent."
    )
    rdma: Annotated[bool, BeforeValidator(port_options.parse_boolean)] | None = Field(
        default=None,
        description="false means plain Ethernet: the port gets its mode, and is neither checked nor proven.",
    )
    network: Annotated[str, BeforeValidator(port_options.parse_network)] | None = Field(
        default=None,
        description="For a RoCE port with several addresses, the IP network to prove it on, such as 10.1.0.0/16.",
    )
    vfs: Annotated[Vfs, BeforeValidator(port_options.parse_vfs), AlsoWrittenAs("integer")] | None = Field(
        default=None, description="The virtual functions of each port: their number, or a mapping with more to say."
    )
    gpu: Annotated[bool, BeforeValidator(port_options.parse_boolean)] | None = Field(
        default=None,
        description="true makes the port a rail: it is checked for GPUDirect, and listed for NCCL and UCX.",
    )

    @classmethod
    def of(cls, request: PortRequest) -> "PortEntry":
        """Not validated, since it does not come from a user."""
        match, mode, min_rate, name, count, state, rdma, network, vfs, vf_options, gpu = request
        return cls.model_construct(
            match=PortMatch.model_construct(None, **match.as_option()),
            mode=mode,
            min_rate=min_rate,
            name=name,
            count=count,
            state=state,
            rdma=rdma,
            network=network,
            vfs=None if vfs is None else Vfs.model_construct(count=vfs, **vf_options._asdict()),
            gpu=gpu,
        )

    def as_request(self) -> PortRequest:
        match = self.match.as_match() if self.match else Match()
        request = PortRequest(
            match, self.mode, self.min_rate, self.name, self.count, self.state, self.rdma is not False, self.network
        )._replace(gpu=self.gpu)
        if vfs := self.vfs:
            return request._replace(vfs=vfs.count, vf_options=VfOptions(vfs.partition, vfs.link, vfs.bind, vfs.salt))
        return request


def _consistent(entries: list[PortEntry]) -> list[PortEntry]:
    requests = [entry.as_request() for entry in entries]
    for position, request in enumerate(requests):
        try:
            port_options.check_request(request, requests[:position])
        except InvalidValue as error:
            raise InvalidValue(f"entry {position + 1}: {error}") from None
    return entries


class PortVariables(Variables):
    ports: Annotated[OneOrMany[PortEntry], AfterValidator(_consistent)] = Field(
        default=[],
        description="The ports that must work. If it is not set, all ports with a link must. A port that provision "
        "has proven must go on working until an entry says state: unused.",
        examples=[
            [
                {"name": "rails", "match": {"model": "ConnectX-7"}, "count": 8, "mode": "ib", "min_rate": 400},
                {"match": {"pci": "0000:e1:00.0"}, "state": "unused"},
            ]
        ],
    )

    @property
    def port_requests(self) -> list[PortRequest]:
        return [entry.as_request() for entry in self.ports]

    @property
    def port_names(self) -> set[str]:
        return {entry.name for entry in self.ports if entry.name}

    @property
    def ports_option(self) -> list[dict[str, object]]:
        """The same, as a module's `ports` option."""
        return [entry.model_dump(exclude_none=True) for entry in self.ports]
