"""The contract of the port_mode module."""

from typing import Any, Dict, List, NamedTuple, Optional

from ...base.operations import Operation

# The actions of changes. The target is a card's PCI address, or a kernel's release.
STORE_MODE = "store-mode"
SWITCH_MODE = "switch-mode"
REBUILD_INITRAMFS = "rebuild-initramfs"

NOW = "now"
LATER = "later"


class SetModesArgs(NamedTuple):
    ports: List[Dict[str, Any]]
    apply: str
    drain: Optional[str] = None
    last_manager: Optional[str] = None
    wait: Optional[int] = None
    vfs_in_use: Optional[str] = None


class SetModesResult(NamedTuple):
    pending: List[str] = []  # noqa: RUF012


SET_MODES = Operation("port_mode", SetModesArgs, SetModesResult)
