"""linkup image on the lab's golden root, start-up included, against tar -x of the same root.

`ratio` is the worst of the three compressions. `folder_ratio` holds the folder against tar -x of the gzip tar.
"""

import json
import os
import select
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lab.golden import golden_root
from support.command import LINKUP

ROUNDS = int(os.environ.get("ROUNDS", "3"))
# Fast levels, to keep the set-up short. Decompression takes about as long at any level.
COMPRESSORS = {"gzip": "gzip -1", "zstd": "zstd -3", "xz": "xz -0 -T2"}


def measure(*argv, env=None):
    """Seconds, and MiB at the peak of the process and its children together."""
    started = time.perf_counter()
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, env=env)
    peak, ended = 0, os.pidfd_open(process.pid)
    while not select.select([ended], [], [], 0.1)[0]:
        peak = max(peak, resident(process.pid))
    seconds = time.perf_counter() - started
    os.close(ended)
    if process.wait():
        raise SystemExit(f"{argv} exited with {process.returncode}")
    return seconds, peak / 1024


def resident(pid):
    try:
        fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    except OSError:
        return 0
    return int(fields.get("VmHWM", "0").split()[0]) + sum(map(resident, children.split()))


def main():
    root = golden_root()
    chosen = sys.argv[1:] or list(COMPRESSORS)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # An installed package has its bytecode.
        env = {**os.environ, "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"), "PYTHONDONTWRITEBYTECODE": ""}
        figures = {}
        for kind in chosen:
            archive, unpacked = scratch / f"root.{kind}", scratch / "unpacked"
            subprocess.run(["tar", "-C", root, "-I", COMPRESSORS[kind], "-cf", archive, "."], check=True)
            measure(*LINKUP, "image", root, env=env)
            rounds = []
            for _ in range(ROUNDS):
                unpacked.mkdir()
                tar = measure("tar", "-C", unpacked, "-xf", archive)[0]
                shutil.rmtree(unpacked)
                folder = measure(*LINKUP, "image", root, env=env)[0]
                rounds.append((tar, folder, *measure(*LINKUP, "image", archive, env=env)))
            tar, folder, seconds, _ = map(statistics.median, zip(*rounds, strict=True))
            found = {"tar_seconds": tar, "seconds": seconds, "ratio": seconds / tar, "folder_seconds": folder}
            found |= {"folder_ratio": folder / tar, "mib": max(mib for *_, mib in rounds)}
            figures[kind] = {key: round(value, 3) for key, value in found.items()}
            print(kind, figures[kind], flush=True)
    worst = {key: max(found[key] for found in figures.values()) for key in ("mib", "ratio")}
    print(json.dumps({**figures, "folder_ratio": figures[chosen[0]]["folder_ratio"], **worst}))


if __name__ == "__main__":
    main()
