"""The contract of the toy module."""

from typing import NamedTuple

from ...base.operations import Nothing, Operation


class WriteArgs(NamedTuple):
    path: str
    value: str


WRITE_VALUE = Operation("toy", WriteArgs, Nothing)
