"""Errors in the managers' variables that span variables or hosts, found before any host is contacted."""

from collections.abc import Iterator

from ..inventory.model import Inventory, Mistake
from ..inventory.types import suggestion
from .members import managers


def port_names_exist(inventory: Inventory) -> Iterator[Mistake]:
    for host in managers(inventory):
        settings = inventory.hosts[host]
        for position, match in enumerate(settings.sm_ports):
            for name in sorted(set(match.name or ()) - settings.port_names):
                near = suggestion(name, settings.port_names)
                advice = f"did you mean {near}?" if near else "name ports there, or write a match, as {device: mlx5_0}"
                yield Mistake(host, f"rdma_sm_ports[{position}]", f"no entry of rdma_ports is named {name}; {advice}")


CHECKS = (port_names_exist,)
