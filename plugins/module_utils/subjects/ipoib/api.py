"""What the controller and later subjects may use of the subject ipoib."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ...base.operations import Operation
from .facts import IPOIB_FACTS

__all__ = ["IPOIB_FACTS"]


class IpoibArgs(NamedTuple):
    """The options of the ipoib module. `ports` is shaped like rdma_ports."""

    interfaces: List[Dict[str, Any]]
    ports: Optional[List[Dict[str, Any]]] = None
    manager: Optional[str] = None
    adopt: bool = False
    timeout: Optional[int] = None


class ConfiguredInterface(NamedTuple):
    name: str
    guid: str
    addresses: List[str]


class IpoibResult(NamedTuple):
    interfaces: Sequence[ConfiguredInterface] = ()


IPOIB = Operation("ipoib", IpoibArgs, IpoibResult)
