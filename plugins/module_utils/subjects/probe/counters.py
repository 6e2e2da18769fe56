"""A port's error counters, before and after a soak."""

from typing import Dict, List, Optional, Sequence

from ...base.finding import WARNING, Finding, Refusal
from ...devices.ports import Port
from ...evidence.live import collect
from ...evidence.rows import Texts
from ...evidence.scopes import DEVICES
from ...evidence.values import integer
from .children import read_within

# With their width in bits: they stop at their maximum.
_COUNTERS = {
    "symbol_error": 16,
    "link_error_recovery": 8,
    "link_downed": 8,
    "port_rcv_errors": 16,
    "port_rcv_remote_physical_errors": 16,
    "local_link_integrity_errors": 4,
    "excessive_buffer_overrun_errors": 4,
    "rx_icrc_encapsulated": 64,
}
_DIRECTORIES = ("hw_counters", "counters")
_WANTED = "no errors during the soak"

Counts = Dict[str, int]


def read_counters(ports: Sequence[Port], timeout: float) -> List[Counts]:
    try:
        return list(read_within(timeout, "the error counters", lambda: list(map(_read, ports))))
    except Refusal:
        # The soak's own verdict must not be lost.
        return [{} for _ in ports]


def _read(port: Port) -> Counts:
    here = f"{DEVICES}/{port.device}/ports/{port.port}"
    paths = {f"{here}/{directory}/{name}": name for directory in _DIRECTORIES for name in _COUNTERS}
    evidence = collect((Texts(tuple(paths)),), with_cards=False)
    counts = ((name, integer(evidence.value(path))) for path, name in paths.items())
    return {name: count for name, count in counts if count is not None}


def growth(before: Counts, after: Counts) -> Counts:
    # A counter that fell was cleared in between.
    return {
        name: count - before[name] if count >= before[name] else count
        for name, count in after.items()
        if name in before
    }


def check_counters(subject: str, before: Counts, after: Counts) -> Optional[Finding]:
    if before and not after:
        fix = "read the driver's error in dmesg, and soak again"
        return Finding("link-unstable", subject, "the counters can no longer be read", _WANTED, fix, WARNING)
    seen = [f"{name} rose by {rise}" for name, rise in growth(before, after).items() if rise]
    stuck = [f"{name} is stuck at its maximum" for name, count in before.items() if count == 2 ** _COUNTERS[name] - 1]
    if not seen and not stuck:
        return None
    fix = "clean or replace the cable" if seen else "clear the counters with perfquery -R, and soak again"
    return Finding("link-unstable", subject, ", ".join(seen + stuck), _WANTED, fix, WARNING)
