"""A libibverbs.so.1 for hosts whose card is emulated, compiled against the real verbs.h.

It reads devices and ports from sysfs, below the folder that LAB_VERBS_ROOT names if that is set. Queue pairs of
different processes reach each other if they share the folder /run/lab-verbs/wire. The first line of
/run/lab-verbs/DEVICE may hold these words:

    hang, crash, no-completion      what ibv_post_send does
    flip-write, flip-send, flip-read, flip-long, lose-write, lose-swap
                                    success is reported, and the bytes are wrong (flip-long: only above 64 KiB)
    second-loses, second-stalls     lose-write and no-completion, only above 64 KiB and from the second queue pair
    no-remote-access, old-abi       a library that does not fit the kernel
    cut, small-frames               the wire drops all, or all above 400 bytes; loopback still works
    no-atomics, grh-required, mtu-2048, slow, half-speed-pairs
                                    another kind of card

If /run/lab-verbs/calls exists and has eight bytes, each call into the library adds one to the number in it.
"""

import subprocess
from pathlib import Path

from ..guests.cache import cached

SONAME = "libibverbs.so.1"
SOURCES = sorted(Path(__file__).parent.glob("*.[ch]"))


def build() -> Path:
    return cached("verbs", [source.read_text() for source in SOURCES], _compile) / SONAME


def _compile(folder: Path) -> None:
    flags = ["-shared", "-fPIC", "-pthread", "-O1", "-Wall", "-Wextra", f"-Wl,-soname,{SONAME},-Bsymbolic"]
    flags.append("-finstrument-functions")
    units = [source for source in SOURCES if source.suffix == ".c"]
    subprocess.run(["gcc", *flags, "-o", folder / SONAME, *units], check=True)
