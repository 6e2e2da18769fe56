"""Seconds from the master's death until the takeover with the same keys: Linkup's timers against opensm's own."""

import json
import time

from lab.rack import HostSpec, Rack
from support.subnets import guid_of, keys_of, kill_master, run_opensm_module

OPENSM_TIMERS = {"sminfo_polling_timeout": 10000, "polling_retry_number": 4}
ROUNDS = 2


def takeover(options):
    with Rack([HostSpec(name) for name in ("sm1", "sm2", "a")]) as rack:
        red = {"name": "red", "pkey": "0x0010", "full": guid_of(rack["a"])}
        for name, priority in (("sm1", 15), ("sm2", 14)):
            run_opensm_module(
                rack, name, partitions=red, default_partition="limited", sm_priority=priority, sm_options=options
            )
        began = time.monotonic()
        kill_master(rack["sm1"], rack["sm2"])
        seconds = time.monotonic() - began
        if keys_of(rack["a"]) != {0x7FFF, 0x8010}:
            raise SystemExit(f"the keys changed: {keys_of(rack['a'])}")
        return seconds


def main():
    ours, theirs = max(takeover({}) for _ in range(ROUNDS)), takeover(OPENSM_TIMERS)
    figures = {"worst_seconds": ours, "opensm_default_seconds": theirs, "ratio": ours / theirs}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
