"""The firmware module on a host with eight cards, against a host with one. Each emulated burn takes the same time."""

import json
import statistics
import tempfile
import time
from pathlib import Path

from lab.rack import CardSpec, HostSpec, Rack
from support.firmware import CX6, new_images

BURN_SECONDS = 10
ROUNDS = 3


def seconds(rack, host, images):
    for card in host.cards:
        card.set(version=CX6.old, log=[])
    started = time.perf_counter()
    result = rack.module(host, "firmware", {"images": images})
    elapsed = time.perf_counter() - started
    if result["findings"] or any((card.version, card.count("burn")) != (CX6.new, 1) for card in host.cards):
        raise SystemExit(f"{host.name} did not burn each card once: {result}")
    return elapsed


def main():
    card = CardSpec(burn_seconds=BURN_SECONDS)
    with (
        Rack([HostSpec("one", [card]), HostSpec("eight", [card] * 8)]) as rack,
        tempfile.TemporaryDirectory() as folder,
    ):
        images = new_images(Path(folder), CX6)
        rounds = [[seconds(rack, host, images) for host in rack] for _ in range(ROUNDS)]
    one, eight = map(statistics.median, zip(*rounds, strict=True))
    figures = {
        "burn_seconds": BURN_SECONDS,
        "one_card_seconds": one,
        "eight_cards_seconds": eight,
        "ratio": eight / one,
    }
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
