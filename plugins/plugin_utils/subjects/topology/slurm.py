"""Writes Slurm's topology. Slurm wants a tree, so switches that serve the same hosts become one."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from ....module_utils.base.finding import InvalidValue
from ...core.text import in_name_order
from .layout import Layout, components, leaf_of, neighbours
from .model import Node
from .review import Review

_NODE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})")
_LONGEST_NAME = 56
_HEADER = "# Written by linkup fabric. Each switch here stands for all that serve the same hosts.\n"


class SlurmSwitch(NamedTuple):
    name: str
    nodes: Sequence[str] = ()
    children: Sequence[str] = ()


def compute_fabric(reviews: Sequence[Review]) -> Review:
    """The fabric with the most bandwidth to its hosts."""

    def bandwidth(review: Review) -> float:
        links = (end.link for ports in review.layout.hosts.values() for end in ports.values())
        return sum(link.rate.gbps if link.rate else 1 for link in links if link)

    return max(reviews, key=bandwidth)


def slurm_tree(review: Review, only: Collection[str] | None = None) -> list[SlurmSwitch]:
    """`only` limits the tree to these hosts."""
    if review.fabric.is_partial:
        raise InvalidValue("The dump is partial, so Slurm's topology would lack hosts. It was not written.")
    layout = review.layout
    hosts = [host for host in layout.hosts if _NODE_NAME.fullmatch(host) and (only is None or host in only)]
    if not hosts:
        raise InvalidValue("No host on a switch has a name, so Slurm's topology was not written. Name them with -i.")
    short, names = _short_names(hosts), _Names()
    members: dict[frozenset[Node], list[str]] = defaultdict(list)
    for host in in_name_order(hosts):
        members[_home(layout, host)].append(short[host])
    # Hosts are taken in the order of their names, and so their switches are too.
    tier = [(leaves, SlurmSwitch(names.of(leaves), nodes)) for leaves, nodes in members.items()]
    tree = [switch for _, switch in tier]
    while len(tier) > 1:
        tier = _next_tier(tier, names)
        tree += [switch for _, switch in tier if switch not in tree]
    return tree


def as_conf(tree: Iterable[SlurmSwitch]) -> str:
    return _HEADER + "".join(
        f"SwitchName={name} Nodes={hostlist(nodes)}\n"
        if nodes
        else f"SwitchName={name} Switches={hostlist(children)}\n"
        for name, nodes, children in tree
    )


def as_yaml(tree: Iterable[SlurmSwitch]) -> str:
    entries = (
        f"      - switch: {json.dumps(name)}\n"
        f"        {'nodes' if nodes else 'children'}: {json.dumps(hostlist(nodes or children))}\n"
        for name, nodes, children in tree
    )
    return f"{_HEADER}---\n- topology: fabric\n  cluster_default: true\n  tree:\n    switches:\n{''.join(entries)}"


def hostlist(names: Iterable[str]) -> str:
    """Folds node01, node02 and node04 into node[01-02,04]."""
    numbers: dict[tuple[str, int], list[int]] = defaultdict(list)
    for name in in_name_order(names):
        found = _NUMBERED.fullmatch(name)
        numbers[(found[1], len(found[2])) if found else (name, 0)] += [int(found[2])] if found else []
    parts = []
    for (prefix, digits), values in numbers.items():
        runs = [[value for _, value in run] for _, run in groupby(enumerate(values), lambda each: each[1] - each[0])]
        ranges = ",".join("-".join(f"{end:0{digits}}" for end in dict.fromkeys((run[0], run[-1]))) for run in runs)
        parts.append(f"{prefix}[{ranges}]" if len(values) > 1 else prefix + ranges)
    return ",".join(parts)


def _home(layout: Layout, host: str) -> frozenset[Node]:
    """Slurm complains of a host on two leaves, so each host goes with the leaves that its neighbours use."""
    group = layout.group_of(host)
    if group in layout.groups.values() or len(group) == 1:
        return group
    return layout.groups[leaf_of(layout.hosts[host][min(layout.hosts[host], key=str)])]


def _next_tier(
    tier: list[tuple[frozenset[Node], SlurmSwitch]], names: "_Names"
) -> list[tuple[frozenset[Node], SlurmSwitch]]:
    """Joins the switches that share one above them. Those with none above all get one root."""
    above = [frozenset(up for node in nodes for up in neighbours(node) if up.level > node.level) for nodes, _ in tier]
    if not any(above):
        return [(frozenset(), SlurmSwitch(names.unique("root"), children=[switch.name for _, switch in tier]))]
    below: dict[Node, list[int]] = defaultdict(list)
    for at, uppers in enumerate(above):
        for upper in uppers:
            below[upper].append(at)
    joined = []
    for part in components(range(len(tier)), lambda at: {other for upper in above[at] for other in below[upper]}):
        uppers = frozenset(upper for at in part for upper in above[at])
        children = [tier[at][1].name for at in part]
        joined.append((uppers, SlurmSwitch(names.of(uppers), children=children) if uppers else tier[part[0]][1]))
    return joined


def _short_names(hosts: Sequence[str]) -> dict[str, str]:
    """Slurm's nodes go by their short host names, where these differ."""
    uses = Counter(host.partition(".")[0] for host in hosts)
    short = ((host, host.partition(".")[0]) for host in hosts)
    return {host: name if uses[name] == 1 and not name.isdecimal() else host for host, name in short}


def _first_name(switches: Iterable[Node]) -> str:
    return in_name_order(switch.name for switch in switches)[0]


class _Names:
    def __init__(self) -> None:
        self._taken: set[str] = set()

    def of(self, switches: Iterable[Node]) -> str:
        # The end of a long name is kept, since it has the GUID or the chip.
        return self.unique(re.sub(r"[^A-Za-z0-9_.-]+", "_", _first_name(switches))[-_LONGEST_NAME:].lstrip("_.-"))

    def unique(self, wanted: str) -> str:
        name, number = wanted or "switch", 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name
