"""The files from which each RDMA stack sets mlx4 port types at boot. The driver forgets them whenever it is loaded."""

from typing import NamedTuple, Optional

from ..evidence.evidence import Evidence
from ..evidence.rows import Entries, Texts

VENDOR_FILE = "/etc/infiniband/connectx.conf"
RED_HAT_FILE = "/etc/rdma/mlx4.conf"
RED_HAT_SCRIPT = "/usr/libexec/mlx4-setup.sh"
MODPROBE_FILE = "/etc/modprobe.d/linkup-mlx4.conf"

ROWS = (Texts((VENDOR_FILE, RED_HAT_FILE, MODPROBE_FILE)), Entries((RED_HAT_SCRIPT,)))


class Mlx4File(NamedTuple):
    """The file that this host's RDMA stack reads, and its present text."""

    path: str = MODPROBE_FILE
    text: Optional[str] = None


def read(evidence: Evidence, vendor_stack: bool) -> Mlx4File:
    path = VENDOR_FILE if vendor_stack else RED_HAT_FILE if evidence.exists(RED_HAT_SCRIPT) else MODPROBE_FILE
    return Mlx4File(path, evidence.texts.get(path))
