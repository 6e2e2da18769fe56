"""Folders that are slow to make, kept outside the checkout under a hash of what they are made from."""

import fcntl
import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path


def cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "linkup-lab"


def cached(name: str, recipe: Iterable[str], build: Callable[[Path], None]) -> Path:
    """Return the folder that `build` fills for this recipe. It gets its name only once it is whole."""
    digest = hashlib.sha256("\0".join(recipe).encode()).hexdigest()[:12]
    folder = cache_root() / f"{name}-{digest}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"Making {folder}, once ...", file=sys.stderr, flush=True)
            started = time.monotonic()
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
            print(f"... that took {time.monotonic() - started:.0f} s", file=sys.stderr, flush=True)
    return folder
