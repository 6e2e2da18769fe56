"""The contract of the sriov module."""

from typing import Any, Dict, List, NamedTuple, Optional

from ...base.operations import Operation
from .facts import SRIOV_FACTS

__all__ = ["SET_VFS", "SRIOV_FACTS", "MadeVf", "SetVfsArgs", "SetVfsResult"]


class SetVfsArgs(NamedTuple):
    ports: List[Dict[str, Any]]
    host_name: str
    vfs_in_use: Optional[str] = None
    drain: Optional[str] = None


class MadeVf(NamedTuple):
    """`parent` is the address of the physical function. `identity` is the GUID or MAC that Linkup gives the VF."""

    parent: str
    number: int
    pci: str
    identity: str
    driver: Optional[str]


class SetVfsResult(NamedTuple):
    vfs: List[MadeVf] = []  # noqa: RUF012


SET_VFS = Operation("sriov", SetVfsArgs, SetVfsResult)
