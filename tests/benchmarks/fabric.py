"""linkup fabric on the dump of 7,000 hosts, start-up included, against the ibnetdiscover that made it on ibsim.

The fabric has 219 leaves and 16 spines. It has no SM, which discovery does not need. `growth` compares with 700 hosts.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from lab.large_fabric import LargeFabric
from support.command import LINKUP
from support.fat_trees import fat_tree

SIZES = (700, 7000)
ROUNDS = 5


def check(dump):
    """Returns the seconds and the MiB. The fabric has one fault, which must be found."""
    began = time.perf_counter()
    with subprocess.Popen([*LINKUP, "fabric", dump], stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    if "error link-degraded" not in printed or "\n1 error." not in printed:
        raise SystemExit(f"the result is wrong:\n{printed[:2000]}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def measure(hosts):
    tree = fat_tree(hosts, rails=1, per_leaf=32, spines=16, cables=1)
    tree.set_rate(("leaf7", 40), "1xHDR")
    rounds = []
    with tempfile.TemporaryDirectory() as directory:
        dump = Path(directory, "dump")
        with LargeFabric(Path(directory), tree.dump(), tree.devices["node001 mlx5_0"].id) as fabric:
            for _ in range(ROUNDS):
                began = time.perf_counter()
                text = fabric.run("ibnetdiscover")
                discovery = time.perf_counter() - began
                dump.write_text(text)
                rounds.append((discovery, *check(dump)))
    return list(map(statistics.median, zip(*rounds, strict=True)))


def main():
    (_, small, _), (discovery, large, peak) = map(measure, SIZES)
    figures = {
        "seconds_700": small,
        "seconds_7000": large,
        "ibnetdiscover_seconds_7000": discovery,
        "peak_mib": peak,
        "growth": large / small,
        "ratio": large / discovery,
    }
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
