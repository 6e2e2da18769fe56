"""A validated inventory."""

from collections.abc import Callable, Iterable, Mapping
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
    """`variable` is a path such as rdma_ports[0].mode; `problem` says what is wrong and how to fix it.

    For a variable that is missing, `needed_by` is the one that needs it, whose file the error then names.
    """

    host: str
    variable: str
    problem: str
    needed_by: str = ""


class Origin(NamedTuple):
    """The file that sets a variable, and how many hosts have it from there."""

    file: str
    host_count: int


class InventoryError(Exception):
    """An error in a group's variable is shown once, not once for each host."""

    def __init__(
        self,
        invalid: Iterable[InvalidVariable],
        origin_of: Callable[[InvalidVariable], Origin | None] = lambda variable: None,
    ) -> None:
        alike: dict[tuple[str, str], dict[str, Origin | None]] = {}
        for each in invalid:
            alike.setdefault((each.variable, each.problem), {})[each.host] = origin_of(each)
        lines = [f"  {_where(origins)}: {variable}: {problem}" for (variable, problem), origins in alike.items()]
        count = "an error" if len(lines) == 1 else f"{len(lines)} errors"
        super().__init__("\n".join([f"The inventory has {count}; no host was changed.", *lines]))


def _where(origins: Mapping[str, Origin | None]) -> str:
    """The files, and the hosts unless the error is that of a whole group."""
    known = list(dict.fromkeys(origin for origin in origins.values() if origin))
    files = printable(name_some([origin.file for origin in known]))
    if all(origins.values()) and len(known) < len(origins) == sum(origin.host_count for origin in known):
        return files
    return ": ".join(filter(None, (files, name_some(list(origins)))))
