"""What the controller and later subjects may use of the subject roce."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ...base.operations import Nothing, Operation

# The actions of this subject's changes, besides those in network/compare.py.
SET_QOS = "set-qos"
CONFIRM = "confirm"


class RoceArgs(NamedTuple):
    """The options of the roce module. `ports` is shaped like rdma_ports."""

    interfaces: List[Dict[str, Any]]
    ports: Optional[List[Dict[str, Any]]] = None
    manager: Optional[str] = None
    adopt: bool = False
    management_link: Optional[str] = None
    timeout: Optional[int] = None


class ConfirmArgs(NamedTuple):
    confirm: bool = True


class ConfiguredRail(NamedTuple):
    name: str
    guid: str
    addresses: List[str]
    table: Optional[int] = None


class RoceResult(NamedTuple):
    interfaces: Sequence[ConfiguredRail] = ()


class QosArgs(NamedTuple):
    """The options of the roce_qos module."""

    qos: Dict[str, Any]
    ports: List[Dict[str, Any]]
    management_link: Optional[str] = None
    drain: Optional[str] = None
    wait: Optional[int] = None
    vfs_in_use: Optional[str] = None


CONFIGURE_RAILS = Operation("roce", RoceArgs, RoceResult)
CONFIRM_RAILS = Operation("roce", ConfirmArgs, Nothing)
CONFIGURE_QOS = Operation("roce_qos", QosArgs, Nothing)
