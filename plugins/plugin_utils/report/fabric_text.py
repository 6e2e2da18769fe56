"""The result of `linkup fabric` for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from ...module_utils.base.finding import ERROR, INFO, WARNING
from ..core.text import printable
from ..subjects.topology.model import Problem, count
from ..subjects.topology.review import Review

WIDTH = 100
MOST_OF_ONE_CODE = 25


def fabric_text(reviews: Sequence[Review]) -> str:
    lines = []
    for number, review in enumerate(reviews, 1):
        lines += [f"Fabric{f' {number}' * (len(reviews) > 1)}: {review.summary}", *_problems(review.problems), ""]
    return "\n".join([*lines, verdict(reviews), ""])


def verdict(reviews: Sequence[Review]) -> str:
    found = Counter(problem.finding.severity for review in reviews for problem in review.problems)
    words = {ERROR: "error", WARNING: "warning", INFO: "note"}
    text = ", ".join(count(found[severity], word) for severity, word in words.items() if found[severity])
    has_counters = any(review.fabric.samples for review in reviews)
    return (text or "No fault found") + ("." if has_counters else ". The error counters were not checked.")


def _problems(problems: Sequence[Problem]) -> Iterator[str]:
    shown = Counter[str]()
    for finding, _, _ in problems:
        shown[finding.code] += 1
        if shown[finding.code] <= MOST_OF_ONE_CODE:
            yield from ("", printable(f"{finding.severity} {finding.code}: {finding.subject}"))
            for label, text in (("seen", finding.seen), ("wanted", finding.wanted), ("fix", finding.fix)):
                # Hyphens are parts of names, which must stay whole to be searched for.
                yield from textwrap.wrap(
                    printable(text),
                    WIDTH,
                    initial_indent=f"  {label:7}",
                    subsequent_indent=" " * 9,
                    break_on_hyphens=False,
                    break_long_words=False,
                )
    for code, number in shown.items():
        if number > MOST_OF_ONE_CODE:
            yield from ("", f"{number - MOST_OF_ONE_CODE:,} more {code}: --json and --html have all of them.")
