"""Removes Linkup's RoCE interfaces when the host is retired. The cards keep their QoS until the next boot."""

import os

from ...base.finding import Refusal
from ...base.outcome import Outcome
from ...network.cleanup import interface_cleanup
from ...network.interface import ROCE
from .apply import Limits, converge
from .compare import Desired, unconfirmed_change
from .facts import UNCONFIRMED


def _remove(timeout: int, outcome: Outcome) -> None:
    if os.path.exists(UNCONFIRMED):
        raise Refusal(unconfirmed_change())
    converge(Desired([]), Limits(timeout), outcome)


CLEANUP = interface_cleanup(ROCE, _remove)
