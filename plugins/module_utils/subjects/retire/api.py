"""The operation of the retire module."""

from typing import NamedTuple

from ...base.operations import Nothing, Operation


class RetireArgs(NamedTuple):
    last_manager: str
    sm_timeout: int


RETIRE = Operation("retire", RetireArgs, Nothing)
