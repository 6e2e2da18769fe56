"""Makes the virtual functions again at a boot or a driver reload."""

from typing import Any, Dict

from ...base.outcome import Outcome
from ...devices.port_options import parse_requests
from .apply import restore


def reapply(options: Dict[str, Any], outcome: Outcome) -> None:
    restore(options["host_name"], parse_requests(options["ports"]), outcome)
