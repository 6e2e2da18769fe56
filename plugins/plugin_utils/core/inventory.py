"""A validated inventory."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .settings import Settings
from .text import name_some, printable

PREFIX = "rdma_"


@dataclass(frozen=True)
class Inventory:
    """All hosts, whatever --limit says. `directory` is that of the first source with a host.

    A host that is `disabled` is in no run, but stays here, so that it keeps its place in the partitions.
    `ignored` names the variables that have Linkup's prefix and are not Linkup's. `loaded` is read with `Loader.of`.
    """

    hosts: dict[str, Settings]
    groups: dict[str, list[str]]
    directory: Path
    ignored: tuple[str, ...] = ()
    loaded: Mapping[str, object] = field(default_factory=dict)

    @property
    def enabled(self) -> list[str]:
        return [name for name, settings in self.hosts.items() if settings.enabled]

    @property
    def disabled(self) -> list[str]:
        return [name for name, settings in self.hosts.items() if not settings.enabled]

    @property
    def warnings(self) -> list[str]:
        names = printable(", ".join(self.ignored))
        return [f"Linkup has no such variable, and ignores it: {names}"] if names else []


class InvalidVariable(NamedTuple):
    """`variable` is a path such as rdma_ports[0].mode; `problem` says what is wrong and how to mend it."""

    host: str
    variable: str
    problem: str


class InventoryError(Exception):
    """A mistake in a group's variable is told once, not once for each host."""

    def __init__(self, mistakes: Iterable[InvalidVariable]) -> None:
        hosts: dict[tuple[str, str], list[str]] = {}
        for mistake in mistakes:
            hosts.setdefault((mistake.variable, mistake.problem), []).append(mistake.host)
        lines = [f"  {name_some(names)}: {variable}: {problem}" for (variable, problem), names in hosts.items()]
        count = "a mistake" if len(lines) == 1 else f"{len(lines)} mistakes"
        super().__init__("\n".join([f"The inventory has {count}; no host was changed.", *lines]))
