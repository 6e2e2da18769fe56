"""What the user asks of the traffic class, from `rdma_roce_qos` or the module's `qos` option."""

from typing import Any, Callable, Dict, Mapping, NamedTuple, Optional

from ...base.finding import InvalidValue
from ...devices.port_options import parse_keys
from ...maintenance.policies import parse_choice
from ...network.addresses import parse_number

LOSSLESS = "lossless"
LOSSY = "lossy"
DATA_DSCP = 26
CNP_DSCP = 48
# The two low bits of the ToS say that the sender takes ECN marks.
_ECN_CAPABLE = 2


class Qos(NamedTuple):
    """A CNP is the packet by which a receiver asks a sender to slow down. `cable` is in metres, and None leaves it."""

    mode: str
    dscp: int
    priority: int
    cnp_dscp: int
    cnp_priority: int
    cable: Optional[int] = None

    @property
    def tos(self) -> int:
        return self.dscp * 4 + _ECN_CAPABLE

    def as_option(self) -> Dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not None}


def default_priority(dscp: int) -> int:
    """Where a card puts a DSCP that nobody has mapped."""
    return dscp // 8


def parse_mode(value: object) -> str:
    return parse_choice(value, LOSSLESS, LOSSY)


def parse_dscp(value: object) -> int:
    return parse_number(value, "a DSCP", 0, 63)


def parse_priority(value: object) -> int:
    return parse_number(value, "a priority", 0, 7)


def parse_cable(value: object) -> int:
    # mlx5 silently ignores any other length.
    return parse_number(value, "a cable length in metres", 1, 999)


def parse_qos(value: object) -> Qos:
    """Takes a mode alone, or a mapping, and derives whatever is not given."""
    parsers: Dict[str, Callable[[object], Any]] = {
        "mode": parse_mode,
        "dscp": parse_dscp,
        "priority": parse_priority,
        "cnp_dscp": parse_dscp,
        "cnp_priority": parse_priority,
        "cable": parse_cable,
    }
    given = parse_keys(value if isinstance(value, Mapping) else {"mode": value}, parsers)
    if "mode" not in given:
        raise InvalidValue(f"mode is missing; write {LOSSLESS} or {LOSSY}")
    dscp, cnp_dscp = given.setdefault("dscp", DATA_DSCP), given.setdefault("cnp_dscp", CNP_DSCP)
    if dscp == cnp_dscp:
        raise InvalidValue(f"data and congestion notifications both have DSCP {dscp}; change dscp or cnp_dscp")
    if given["mode"] == LOSSY and "cable" in given:
        raise InvalidValue("cable only sizes the buffer for PFC, which lossy does not use; remove it")
    return Qos(**{"priority": default_priority(dscp), "cnp_priority": default_priority(cnp_dscp), **given})
