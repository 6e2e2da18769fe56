"""Adds what is new in the public surface to the snapshot: python -m surface.record

It never removes or changes a line. To break something on purpose, delete its line by hand and give the upgrade step in
CHANGELOG.md.
"""

import json
import sys
from pathlib import Path

from .take import PARTS

SNAPSHOT = Path(__file__).with_name("snapshot")


def recorded(part, directory=SNAPSHOT):
    return set(json.loads((directory / f"{part.__name__}.json").read_text()))


def record(part, directory=SNAPSHOT):
    """Returns the recorded lines that no longer hold."""
    before, now = recorded(part, directory), set(part())
    (directory / f"{part.__name__}.json").write_text(json.dumps(sorted(before | now), indent=0) + "\n")
    return sorted(before - now)


if __name__ == "__main__":
    if lost := [f"{SNAPSHOT.name}/{part.__name__}.json: {line}" for part in PARTS for line in record(part)]:
        advice = "Restore it. If the break is meant, delete the line in tests/surface and add an upgrade step."
        sys.exit("\n".join(["Users rely on this, and it was removed or changed:", *lost, advice]))
