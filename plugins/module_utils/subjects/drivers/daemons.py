"""The memlock limit of the running daemons that start jobs. It is the one they started with, whatever files say now."""

import re
from typing import Iterator, List, NamedTuple

from ...base.finding import ERROR, WARNING, Finding
from ...evidence.evidence import Evidence
from ...evidence.rows import Command

_NAMES = "slurmd|pbs_mom|sge_execd|sbatchd|containerd|crio|kubelet"
# The highest of the kernel's and systemd's defaults. Nobody chose a limit this low for RDMA jobs.
_LARGEST_DEFAULT = 64 * 2**20
_SCRIPT = (
    f"for comm in $(grep -lsxE '{_NAMES}' /proc/[0-9]*/comm); do "
    'read -r name < "$comm" && echo "$name $(grep -s ^Max.locked "$(dirname "$comm")/limits")"; done'
)

_LIMITS = Command("daemon-memlock", ("sh",), ("-c", _SCRIPT))
ROWS = (_LIMITS,)


class Daemon(NamedTuple):
    """`memlock` is the soft limit in bytes."""

    name: str
    memlock: int


def read_limited(evidence: Evidence) -> List[Daemon]:
    output = evidence.output(_LIMITS.name)
    found = re.findall(
        f"^({_NAMES}) Max locked memory +([0-9]{{1,20}}) ", output.stdout if output else "", re.MULTILINE
    )
    return sorted({Daemon(name, int(limit)) for name, limit in found})


def shortfalls(daemons: List[Daemon]) -> Iterator[Finding]:
    for name, limit in daemons:
        seen = f"the running {name} may lock {limit // 1024} KiB, and what it starts inherits that"
        fix = f"restart {name}; if the limit stays, set LimitMEMLOCK=infinity in its unit or remove its ulimit -l"
        yield Finding("memlock-low", name, seen, "unlimited", fix, ERROR if limit <= _LARGEST_DEFAULT else WARNING)
