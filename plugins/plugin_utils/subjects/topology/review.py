"""Runs all checks on the fabrics that some dumps show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ....module_utils.base.finding import ERROR, INFO, WARNING, Finding, InvalidValue
from ...core.text import in_name_order, name_some
from .cabling.compare import cabling_problems
from .cabling.matching import Matched, match
from .cabling.plan import CablingPlan
from .dumps.dump import Dump
from .dumps.merge import fabrics_of, guids_of
from .layout import Layout, lay_out
from .model import ADAPTER, SWITCH, WHOLE_FABRIC, Fabric, Problem, Sample, count
from .naming import Owner, name_nodes
from .rules.counters import unstable_links
from .rules.rails import rail_problems
from .rules.silence import partial_input, silent_nodes
from .rules.speeds import inactive_links, slow_links
from .rules.uplinks import uplink_problems

SEVERITIES = (ERROR, WARNING, INFO)


class Baseline(NamedTuple):
    """An earlier result. `samples` has each fabric's last counters, with the GUIDs that identify the fabric."""

    plan: CablingPlan
    samples: Sequence[tuple[set[int], Sample]]


class Review(NamedTuple):
    fabric: Fabric
    layout: Layout
    problems: list[Problem]

    @property
    def has_errors(self) -> bool:
        return any(problem.finding.severity == ERROR for problem in self.problems)

    @property
    def summary(self) -> str:
        fabric, switches = self.fabric, self.fabric.of_kind(SWITCH)
        levels, rails = len({switch.level for switch in switches}), len(set(self.layout.rails.values()))
        parts = [
            count(len(switches), "switch") + (f" on {levels} levels" if levels > 1 else ""),
            count(len(fabric.of_kind(ADAPTER)), "adapter"),
            *([count(len(self.layout.hosts), "named host")] if self.layout.hosts else []),
            *([count(rails, "rail")] if rails else []),
            count(len(fabric.links), "link"),
        ]
        return ", ".join(parts) + (" (partial)" if fabric.is_partial else "")


def named_fabrics(dumps: Sequence[Dump], owners: Mapping[int, Owner], renames: Mapping[int, str]) -> list[Fabric]:
    fabrics = fabrics_of(dumps)
    for fabric in fabrics:
        name_nodes(fabric, owners, renames)
    return fabrics


def review(
    fabrics: Sequence[Fabric], plan: CablingPlan | None = None, baseline: Baseline | None = None
) -> list[Review]:
    """With both, the plan says where the cables belong, and the baseline gives the earlier rates and counters."""
    layouts = [lay_out(fabric) for fabric in fabrics]
    earlier = [match(fabric, baseline.plan.cables) if baseline else Matched() for fabric in fabrics]
    wanted = plan or (baseline and baseline.plan)
    matches = [match(fabric, plan.cables) for fabric in fabrics] if plan else earlier
    reviews = []
    for fabric, layout, matched, before in zip(fabrics, layouts, matches, earlier, strict=True):
        problems = list(cabling_problems(fabric, wanted, matched)) if wanted else []
        explained = {end for problem in problems for end in problem.ends}
        # Where a plan has the cables, it is the pattern.
        planned = {a.node.kind == b.node.kind == SWITCH for a, b, _ in matched.cables} if plan else set()
        rates = {a.link: each.gbps for a, b, each in before.cables if a.link and a.peer == b}
        problems += [
            *silent_nodes(fabric, explained),
            *map(Problem, fabric.other_findings),
            *(() if False in planned else rail_problems(fabric, layout, explained)),
            *slow_links(fabric, layout, rates),
            *unstable_links(fabric, _earlier_sample(fabric, baseline)),
            *inactive_links(fabric),
            *(() if True in planned else uplink_problems(fabric, explained)),
            *partial_input(fabric),
        ]
        reviews.append(Review(fabric, layout, problems))
    if wanted and reviews:
        reviews[0].problems.extend(_not_compared(wanted, matches, fabrics))
    for each in reviews:
        order = {name: at for at, name in enumerate(in_name_order({p.finding.subject for p in each.problems}))}
        each.problems.sort(
            key=lambda p: (SEVERITIES.index(p.finding.severity), p.finding.code, order[p.finding.subject])
        )
    return reviews


def _earlier_sample(fabric: Fabric, baseline: Baseline | None) -> Sample | None:
    own = guids_of(fabric) if baseline and fabric.samples else set()
    return next((sample for guids, sample in baseline.samples if guids & own), None) if baseline else None


def _not_compared(plan: CablingPlan, matches: Sequence[Matched], fabrics: Sequence[Fabric]) -> list[Problem]:
    nowhere = set(plan.cables).intersection(*(matched.elsewhere for matched in matches))
    names = name_some(in_name_order({port.name for each in nowhere for port in (each.a, each.b)}))
    if nowhere and len(nowhere) == len(set(plan.cables)) and any(fabric.links for fabric in fabrics):
        raise InvalidValue(
            f"No switch of {plan.title} is in the dumps. It has {names}. "
            "If it is of this fabric, name the nodes with -i or --node-name-map."
        )
    seen = f"no dump shows the fabric of {count(len(nowhere), 'cable')} in {plan.title}, between {names}"
    finding = Finding(
        "fabric-partial", WHOLE_FABRIC, seen, "a dump of each fabric", "add a dump of that fabric", WARNING
    )
    return [Problem(finding)] if nowhere else []
