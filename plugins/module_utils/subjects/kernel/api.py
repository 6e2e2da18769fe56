"""What the controller and later subjects may use of the subject kernel."""

from typing import NamedTuple, Optional

from ...base.operations import Nothing, Operation
from .compare import boot_findings, repairs
from .facts import KERNEL_FACTS
from .installed import version_order

__all__ = ["KERNEL", "KERNEL_FACTS", "KernelResult", "boot_findings", "repairs", "version_order"]


class KernelResult(NamedTuple):
    """The releases of the running kernel and of the one that boots next."""

    running: Optional[str] = None
    next: Optional[str] = None


KERNEL = Operation("kernel", Nothing, KernelResult)
