"""Measures the way between a card and a GPU, as NCCL does."""

from itertools import takewhile
from typing import List, NamedTuple, Optional, Sequence

from ...devices.ports import Port
from ...evidence.scopes import NVIDIA
from .facts import Facts, Function

# Through one switch, through several, through one processor, and between NUMA nodes.
PATHS = PIX, PXB, PHB, SYS = "PIX", "PXB", "PHB", "SYS"

# A Broadcom switch can show itself as several nested ones: by device, how the outer and inner subsystem ids start.
_NESTED_SWITCHES = {"1000:c010": ("1000:a", "1000:a"), "1000:c030": ("1000:0", "1000:1")}


class Route(NamedTuple):
    """Each side lists the bridges that only that end is under, from the top down.

    NCCL uses GPUDirect by default only on a route that `is_near`.
    """

    port: Port
    gpu: str
    path: str
    is_near: bool
    card_side: List[str]
    gpu_side: List[str]

    @property
    def bridges(self) -> List[str]:
        return [*self.card_side, *self.gpu_side]


def routes_of(facts: Facts, port: Port) -> List[Route]:
    """To each GPU. There is none from a software port, or where the evidence lacks the tree."""
    if port.pci not in facts.functions:
        return []
    card = facts.functions[port.pci or ""]
    return [_route(facts, port, card, gpu) for gpu in facts.gpus or () if gpu in facts.functions]


def nearest(routes: Sequence[Route]) -> List[Route]:
    best = min((route.path for route in routes), key=PATHS.index, default=None)
    return [route for route in routes if route.path == best]


def working_routes(facts: Facts, rails: Sequence[Port]) -> List[Route]:
    """The routes that GPU traffic takes: the near ones, and those in one NUMA node between ends with no near one."""
    routes = [route for port in rails for route in routes_of(facts, port) if route.gpu not in facts.passed_through]
    served = {end for route in routes if route.is_near for end in (route.port.name, route.gpu)}
    return [
        route
        for route in routes
        if route.is_near or (route.path == PHB and served.isdisjoint((route.port.name, route.gpu)))
    ]


def switches_above(facts: Facts, function: Function) -> List[str]:
    """Each by its upstream port, from the top down. Every second bridge is one."""
    switches: List[str] = []
    outer = None
    for switch in function.bridges[-2::-2][::-1]:
        if outer and _is_part_of(facts.functions.get(switch), facts.functions.get(outer)):
            outer = None
        else:
            switches.append(switch)
            outer = switch
    return switches


def _is_part_of(inner: Optional[Function], outer: Optional[Function]) -> bool:
    if not (inner and outer and inner.pci_id == outer.pci_id and outer.pci_id in _NESTED_SWITCHES):
        return False
    outer_start, inner_start = _NESTED_SWITCHES[outer.pci_id or ""]
    return (outer.subsystem or "").startswith(outer_start) and (inner.subsystem or "").startswith(inner_start)


def _route(facts: Facts, port: Port, card: Function, address: str) -> Route:
    gpu = facts.functions[address]
    over_card, over_gpu = switches_above(facts, card), switches_above(facts, gpu)
    if over_card and over_card[:1] == over_gpu[:1]:
        path = PIX if over_card == over_gpu else PXB
    else:
        path = PHB if card.numa_node == gpu.numa_node else SYS
    root_port = facts.functions.get(gpu.bridges[0]) if gpu.bridges else None
    # Grace reaches its GPUs by NVLink, which NCCL counts as near.
    on_grace = bool(root_port and (root_port.pci_id or "").startswith(NVIDIA))
    is_near = path in (PIX, PXB) or (path == PHB and on_grace)
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(card.bridges, gpu.bridges))))
    return Route(port, address, path, is_near, card.bridges[shared:], gpu.bridges[shared:])
