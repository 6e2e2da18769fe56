"""The result as JSON. It is also the baseline of a later run."""

import json
from collections.abc import Sequence
from typing import Any

from ....module_utils.base.finding import InvalidValue
from .cabling.plan import CablingPlan, PlannedCable, PlannedPort
from .model import ADAPTER, ROUTER, SWITCH, End, Fabric, Link, Node, Problem, Sample, guid_text
from .review import Baseline, Review

FORMAT = 1


def as_json(reviews: Sequence[Review]) -> str:
    """One line for each node, link and finding, which keeps the file short and its diff readable."""
    fabrics = (",\n".join(f' "{key}": {_lines(value)}' for key, value in _fabric(review).items()) for review in reviews)
    return f'{{"format": {FORMAT}, "fabrics": [' + ", ".join(f"{{\n{fabric}\n}}" for fabric in fabrics) + "]}\n"


def _lines(value: object) -> str:
    if not (isinstance(value, list) and value):
        return json.dumps(value)
    return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"


def _fabric(review: Review) -> dict[str, object]:
    fabric, layout = review.fabric, review.layout
    rails = {leaf: layout.slot_names[slot] for leaf, slot in layout.rails.items()}
    return {
        "partial": fabric.is_partial,
        "switches": [
            {**_node(node), "level": node.level, "rail": rails.get(node), "chassis": node.chassis}
            for node in _in_order(fabric, SWITCH)
        ],
        "adapters": [
            {
                **_node(node),
                "host": node.host,
                "port_guids": {port: guid_text(g) for port, g in node.port_guids.items()},
            }
            for node in _in_order(fabric, ADAPTER)
        ],
        "routers": list(map(_node, _in_order(fabric, ROUTER))),
        "aggregation_nodes": fabric.aggregation_nodes,
        "links": sorted(
            map(_link, fabric.links), key=lambda link: [(e["guid"] or "", e["port"]) for e in link["ends"]]
        ),
        "counters": _counters(fabric),
        "findings": list(map(_finding, review.problems)),
    }


def _in_order(fabric: Fabric, kind: str) -> list[Node]:
    return sorted(fabric.of_kind(kind), key=lambda node: (node.name, node.guid))


def _node(node: Node) -> dict[str, object]:
    return {"guid": guid_text(node.guid), "name": node.name}


def _end(end: End) -> dict[str, object]:
    return {"guid": guid_text(end.node.guid), "port": end.port}


def _link(link: Link) -> dict[str, Any]:
    ends = sorted((link.a, link.b), key=lambda end: (end.node.kind == SWITCH, end.node.level, end.node.guid, end.port))
    rate = link.rate
    return {
        "ends": list(map(_end, ends)),
        "rate_gbps": rate and (int(rate.gbps) if rate.gbps % 1 == 0 else rate.gbps),
        "width": rate and rate.width,
        "speed": rate and rate.speed,
        "internal": link.is_internal,
    }


def _counters(fabric: Fabric) -> dict[str, object] | None:
    """The last sample. One of perfquery has LIDs in place of GUIDs, and those do not last."""
    sample = next((s for s in reversed(fabric.samples) if all(guid > 0 for guid, _ in s.counters)), None)
    if sample is None:
        return None
    return {
        "nodes_checked": sample.nodes_checked,
        "totals": {guid_text(guid): names for guid, names in sample.totals.items()},
        "ports": [
            {"guid": guid_text(guid), "port": port, "counters": counters}
            for (guid, port), counters in sample.counters.items()
            if counters
        ],
    }


def _finding(problem: Problem) -> dict[str, object]:
    ends = [_end(end) for end in dict.fromkeys(problem.ends) if end.node.guid > 0]
    return {**problem.finding._asdict(), "ends": ends, "items": list(problem.items)}


def read_baseline(source: str, text: str) -> Baseline:
    try:
        document = json.loads(text)
        if document["format"] > FORMAT:
            raise InvalidValue(f"{source} is from a newer Linkup. Upgrade this one.")
        fabrics = list(document["fabrics"])
        cables = [each for fabric in fabrics for each in _cables(source, fabric)]
        plan = CablingPlan("the baseline", cables, not any(fabric.get("partial") for fabric in fabrics))
        return Baseline(plan, [_sample(fabric) for fabric in fabrics if fabric.get("counters")])
    except InvalidValue:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidValue(f"{source} is not a baseline. Make one with: linkup fabric ... --json > FILE") from error


def _cables(source: str, fabric: dict[str, Any]) -> list[PlannedCable]:
    switches = {node["guid"] for node in fabric["switches"]}
    nodes = {node["guid"]: node for kind in ("switches", "adapters", "routers") for node in fabric.get(kind, ())}

    def port(end: dict[str, Any]) -> PlannedPort:
        node, number = nodes[end["guid"]], int(end["port"])
        port_guid = node.get("port_guids", {}).get(str(number))
        guids = int(end["guid"], 16), int(port_guid, 16) if port_guid else None
        return PlannedPort(str(node["name"]), str(number), end["guid"] in switches, *guids, number)

    cables = []
    for link in fabric["links"]:
        a, b = link["ends"]
        if a["guid"] and b["guid"] and not link.get("internal"):
            cables.append(PlannedCable(port(a), port(b), source, float(link["rate_gbps"] or 0)))
    return cables


def _sample(fabric: dict[str, Any]) -> tuple[set[int], Sample]:
    stored = fabric["counters"]
    counters = {
        (int(each["guid"], 16), int(each["port"])): {name: int(value) for name, value in each["counters"].items()}
        for each in stored["ports"]
    }
    totals = {int(guid, 16): list(names) for guid, names in stored["totals"].items()}
    guids = {int(node["guid"], 16) for node in fabric["switches"] if node["guid"]} | {guid for guid, _ in counters}
    return guids, Sample(counters, totals, int(stored["nodes_checked"]))
