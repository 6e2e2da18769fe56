"""What the controller and later subjects may use of the subject kernel."""

from typing import NamedTuple, Optional

from ...base.operations import Nothing, Operation
from .check import absent, check_kernel, needed_modules
from .compare import boot_findings, initramfs_command, repairs
from .facts import KERNEL_FACTS, live_facts
from .installed import ROWS as INSTALLED_ROWS
from .installed import Kernel, read_kernels, version_order
from .missing import kernel_package, module_blocked, modules_missing

__all__ = [
    "INSTALLED_ROWS",
    "KERNEL_FACTS",
    "Kernel",
    "absent",
    "boot_findings",
    "check_kernel",
    "initramfs_command",
    "kernel_package",
    "live_facts",
    "module_blocked",
    "modules_missing",
    "needed_modules",
    "read_kernels",
    "repairs",
    "version_order",
]


class KernelResult(NamedTuple):
    """The releases of the running kernel and of the one that boots next."""

    running: Optional[str] = None
    next: Optional[str] = None


KERNEL = Operation("kernel", Nothing, KernelResult)
