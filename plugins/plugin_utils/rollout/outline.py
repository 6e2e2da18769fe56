"""The order of a rollout, as the plan shows it: once, and not for each host."""

from collections.abc import Sequence

from ..core.text import name_some
from .batches import Schedule

MOST_BATCHES_NAMED = 12
MOST_HOSTS_NAMED = 8


def outline(schedule: Schedule, looked_at: Sequence[str]) -> list[str]:
    lines = [f"first, probe without changing: {name_some(looked_at, MOST_HOSTS_NAMED)}"] if looked_at else []
    for number, batch in enumerate(schedule.batches[:MOST_BATCHES_NAMED], 1):
        names = set(batch)
        tried = [str(change) for change, name in sorted(schedule.canaries.items()) if name in names]
        purpose = f", as canary for {'; '.join(tried)}" if tried else ""
        lines.append(f"batch {number}: {name_some(batch, MOST_HOSTS_NAMED)}{purpose}")
    if rest := schedule.batches[MOST_BATCHES_NAMED:]:
        lines.append(f"batches {MOST_BATCHES_NAMED + 1} to {len(schedule.batches)}: {sum(map(len, rest))} more hosts")
    return lines
