"""Works out a fabric's shape from its links: the levels of its switches, and its rails."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from .model import ADAPTER, SWITCH, End, Fabric, Node
from .naming import card_number

Item = TypeVar("Item", bound=Hashable)
# Which of its host's ports this is: the card's number or name, and the port on it. A rail is one slot of all hosts.
Slot = tuple[int | str, int]

# The share of a leaf's host cables that makes it a rail's leaf, and the share of all that makes a rail design.
_LEAF_SHARE, _FABRIC_SHARE = 2 / 3, 3 / 4


@dataclass
class Layout:
    """`hosts` has each host's ports that lead to a switch. In a rail design, `rails` has each leaf's rail.

    `groups` has, for each leaf, the leaves that its hosts usually use together. `slot_names` are the usual devices.
    """

    hosts: dict[str, dict[Slot, End]] = field(default_factory=dict)
    rails: dict[Node, Slot] = field(default_factory=dict)
    groups: dict[Node, frozenset[Node]] = field(default_factory=dict)
    slot_names: dict[Slot, str] = field(default_factory=dict)

    def group_of(self, host: str) -> frozenset[Node]:
        """The leaves of most of the host's neighbours. In a tie, its own."""
        leaves = [leaf_of(end) for end in self.hosts[host].values()]
        return majority(self.groups.get(leaf, frozenset([leaf])) for leaf in leaves) or frozenset(leaves)


def lay_out(fabric: Fabric) -> Layout:
    """Also sets each switch's level."""
    _find_levels(fabric.of_kind(SWITCH))
    layout = Layout()
    for node in (node for node in fabric.nodes.values() if node.host):
        number = card_number(node.device)
        card = (node.device or node.name) if number is None else number
        for port, peer in node.peers():
            if peer.node.kind == SWITCH:
                layout.hosts.setdefault(str(node.host), {})[card, port] = End(node, port)
    _find_rails(layout)
    return layout


def leaf_of(adapter_port: End) -> Node:
    link = adapter_port.node.links[adapter_port.port]
    return link.b.node if link.a.node is adapter_port.node else link.a.node


def neighbours(switch: Node) -> set[Node]:
    return {peer.node for _, peer in switch.peers() if peer.node.kind == SWITCH and peer.node is not switch}


def majority(items: Iterable[Item]) -> Item | None:
    """The value that more than half of the items have."""
    counts = Counter(items)
    value, most = counts.most_common(1)[0] if counts else (None, 0)
    return value if 2 * most > counts.total() else None


def components(starts: Iterable[Item], next_to: Callable[[Item], Iterable[Item]]) -> list[list[Item]]:
    """The connected parts of a graph, each in breadth-first order."""
    seen, parts = set(), []
    for start in starts:
        if start in seen:
            continue
        seen.add(start)
        parts.append(part := [start])
        for item in part:
            for other in next_to(item):
                if other not in seen:
                    seen.add(other)
                    part.append(other)
    return parts


def _find_levels(switches: list[Node]) -> None:
    around = {switch: neighbours(switch) for switch in switches}
    hosts = {switch: sum(peer.node.kind == ADAPTER for _, peer in switch.peers()) for switch in switches}

    def is_spine_with_a_host(switch: Node) -> bool:
        fuller = sum(hosts[other] > hosts[switch] for other in around[switch])
        return fuller >= 2 and 2 * fuller > len(around[switch])

    leaves = [switch for switch in switches if hosts[switch] and not is_spine_with_a_host(switch)]
    _count_hops(leaves, around)
    # A leaf with no host looks like a core switch. But a core switch joins different pods.
    lower = [switch for switch in switches if switch.level < 2]
    pods = components(lower, lambda switch: (other for other in around[switch] if other.level < 2))
    pod_of = {switch: at for at, pod in enumerate(pods) for switch in pod}
    empty = [s for s in switches if s.level == 2 and len({pod_of.get(other, other) for other in around[s]}) == 1]
    if empty:
        _count_hops([*leaves, *empty], around)


def _count_hops(leaves: list[Node], around: dict[Node, set[Node]]) -> None:
    levels, queue = dict.fromkeys(leaves, 0), list(leaves)
    for switch in queue:
        for other in around[switch] - levels.keys():
            levels[other] = levels[switch] + 1
            queue.append(other)
    for switch in around:
        switch.level = levels.get(switch, 0)


def _find_rails(layout: Layout) -> None:
    slots: dict[Node, Counter[Slot]] = defaultdict(Counter)
    groups: dict[Node, Counter[frozenset[Node]]] = defaultdict(Counter)
    names: dict[Slot, Counter[str]] = defaultdict(Counter)
    for ports in (ports for ports in layout.hosts.values() if len(ports) > 1):
        leaves = frozenset(map(leaf_of, ports.values()))
        for slot, end in ports.items():
            slots[leaf_of(end)][slot] += 1
            groups[leaf_of(end)][leaves] += 1
            names[slot][end.node.device or "?"] += 1
    layout.groups = {leaf: counts.most_common(1)[0][0] for leaf, counts in groups.items()}
    usual = {leaf: counts.most_common(1)[0] for leaf, counts in slots.items()}
    rails = {leaf: slot for leaf, (slot, most) in usual.items() if most >= max(2, _LEAF_SHARE * slots[leaf].total())}
    on_rails, cables = sum(usual[leaf][1] for leaf in rails), sum(counts.total() for counts in slots.values())
    if len(set(rails.values())) > 1 and on_rails >= _FABRIC_SHARE * cables:
        layout.rails = rails
        for slot, counts in names.items():
            layout.slot_names[slot] = counts.most_common(1)[0][0] + ("" if slot[1] == 1 else f"/{slot[1]}")
