"""Reports what could not be seen: nodes that do not answer, and dumps that are partial."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from .....module_utils.base.finding import ERROR, WARNING, Finding
from ..model import SWITCH, WHOLE_FABRIC, End, Fabric, Problem, count, quote_some

SILENT_FIX = "check the switch's power and management, or restart it; if it has an M_Key, put that in ibdiag.conf"


def silent_nodes(fabric: Fabric, explained: Collection[End]) -> Iterator[Problem]:
    """`explained` are the ports whose far end a plan or a baseline has already named."""
    silent = in_order([end for end in fabric.silent if end not in explained])
    leaves = [switch for switch in fabric.of_kind(SWITCH) if not switch.level] if silent else []
    uplinks = Counter(port for leaf in leaves for port, link in leaf.links.items() if link.joins_switches)
    others = Counter(port for leaf in leaves for port, link in leaf.links.items() if not link.joins_switches)
    to_switches = [end for end in silent if end.node.level or uplinks[end.port] > others[end.port]]
    # One silent port may also lead to a host that hangs.
    if len(to_switches) < 2:
        to_switches = []
    if to_switches:
        items = list(map(str, to_switches))
        seen = f"a switch does not answer, so it and all behind it are left out. It is linked to {quote_some(items)}"
        finding = Finding("switch-unreachable", f"behind {items[0]}", seen, "a switch that answers", SILENT_FIX, ERROR)
        yield Problem(finding, to_switches, items)
    if rest := in_order(list(set(silent) - set(to_switches))):
        items = list(map(str, rest))
        seen = f"a switch or an adapter does not answer behind {quote_some(items)}, so the dump is partial"
        fix = f"follow the {'cable' if len(rest) == 1 else 'cables'}, and restart or repair the device at the far end"
        finding = Finding("switch-unreachable", f"behind {items[0]}", seen, "a node that answers", fix, WARNING)
        yield Problem(finding, rest, items)


def partial_input(fabric: Fabric) -> Iterator[Problem]:
    if fabric.gaps:
        seen = f"the picture is partial, so no missing cable can be found: {quote_some(fabric.gaps)}"
        fix = "save the whole output, with its errors: ibnetdiscover > fabric.txt 2>&1"
        yield Problem(Finding("fabric-partial", WHOLE_FABRIC, seen, "a whole dump", fix, WARNING))
    if notes := list(dict.fromkeys(fabric.notes)):
        fix = "run the tools again, as root and while an SM runs, and give only the new output"
        seen = f"{count(len(notes), 'part')} of the input cannot be used: {quote_some(notes)}"
        yield Problem(Finding("fabric-partial", WHOLE_FABRIC, seen, "whole output of one moment", fix, WARNING))


def in_order(ends: Sequence[End]) -> list[End]:
    return sorted(ends, key=lambda end: (len(end.node.name), end.node.name, end.port))
