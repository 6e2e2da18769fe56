"""The operations of the driver_stack module."""

from typing import Any, Dict, List, NamedTuple, Optional

from ...base.operations import Nothing, Operation, Upload

# The values of the option `state`.
PREPARED = "prepared"
INSTALLED = "installed"

# The actions of this subject's changes. The target of each is the name of a stack, such as doca-3.2.1.
PREPARE = "prepare-stack"
REPLACE = "replace-stack"
PIN = "pin-stack"


class StackArgs(NamedTuple):
    """The module's documentation describes each field."""

    state: str
    doca: Optional[str] = None
    repository: Optional[str] = None
    key: Optional[str] = None
    key_file: Optional[List[Upload]] = None
    package: Optional[List[Upload]] = None
    cards: Optional[List[str]] = None
    device_names: Optional[str] = None
    sm_inbox_on_ndr: Optional[str] = None
    drain: Optional[str] = None
    resume: Optional[str] = None
    last_manager: Optional[str] = None
    vfs_in_use: Optional[str] = None
    foreign_settings: Optional[str] = None
    ports: Optional[List[Dict[str, Any]]] = None


DRIVER_STACK = Operation("driver_stack", StackArgs, Nothing)
