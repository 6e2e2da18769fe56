"""Runs at each boot, and when a device appears or is renamed."""

from typing import Any, Dict

from ...base.outcome import Outcome
from .apply import converge
from .compare import parse_args


def reapply(options: Dict[str, Any], outcome: Outcome) -> None:
    converge(parse_args(options), outcome)
