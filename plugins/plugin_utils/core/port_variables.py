"""The variable that says which ports must work."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from ...module_utils.base.finding import InvalidValue
from ...module_utils.base.identifiers import parse_mode
from ...module_utils.devices import port_options
from ...module_utils.devices.selection import Match, PortRequest
from .variable_types import Model, OneOrMany, Variables

PortName = Annotated[str, BeforeValidator(port_options.parse_port_name)]


def _one_or_many(key: str) -> BeforeValidator:
    return BeforeValidator(port_options.MATCH_PARSERS[key])


class PortMatch(Model):
    pci: Annotated[list[str], _one_or_many("pci")] | None = None
    psid: Annotated[list[str], _one_or_many("psid")] | None = None
    guid: Annotated[list[str], _one_or_many("guid")] | None = None
    model: Annotated[list[str], _one_or_many("model")] | None = None
    device: Annotated[list[str], _one_or_many("device")] | None = None
    port: Annotated[list[int], _one_or_many("port")] | None = None
    name: Annotated[list[str], _one_or_many("name")] | None = None

    def as_match(self) -> Match:
        return Match(**{key: tuple(values) for key, values in self if values})


class PortEntry(Model):
    match: PortMatch | None = None
    mode: Annotated[str, BeforeValidator(parse_mode)] | None = None
    min_rate: Annotated[float, BeforeValidator(port_options.parse_rate)] | None = None
    name: PortName | None = None
    count: Annotated[int, BeforeValidator(port_options.parse_count)] | None = None
    state: Annotated[str, BeforeValidator(port_options.parse_state)] | None = None
    rdma: Annotated[bool, BeforeValidator(port_options.parse_boolean)] | None = None
    network: Annotated[str, BeforeValidator(port_options.parse_network)] | None = None

    @classmethod
    def of(cls, request: PortRequest) -> "PortEntry":
        """Not validated, since it does not come from a user."""
        match, mode, min_rate, name, count, state, rdma, network = request
        return cls.model_construct(
            match=PortMatch.model_construct(None, **match.as_option()),
            mode=mode,
            min_rate=min_rate,
            name=name,
            count=count,
            state=state,
            rdma=rdma,
            network=network,
        )

    def as_request(self) -> PortRequest:
        match = self.match.as_match() if self.match else Match()
        return PortRequest(
            match, self.mode, self.min_rate, self.name, self.count, self.state, self.rdma is not False, self.network
        )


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
        description="The ports that must work. Each entry has any of match, name, count, mode, min_rate, network, "
        "state: unused and rdma: false. Default: all with a link. A port that provision has proven must go on working "
        "until an entry says state: unused.",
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
