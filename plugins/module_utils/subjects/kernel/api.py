"""What the controller and later subjects may use of the subject kernel."""

from typing import NamedTuple, Optional

from ...base.operations import Nothing, Operation
from .check import absent, check_kernel, has_vendor_stack, needed_modules
from .compare import boot_findings, repairs
from .facts import KERNEL_FACTS, Signing, initramfs_paths, kernels_to_serve, live_facts, live_signing
from .installed import ROWS as INSTALLED_ROWS
from .installed import Kernel, module_name, read_kernels, version_order
from .missing import headers_package, kernel_package, module_blocked, modules_missing
from .repair import initramfs_builder

__all__ = [
    "INSTALLED_ROWS",
    "KERNEL_FACTS",
    "Kernel",
    "Signing",
    "absent",
    "boot_findings",
    "check_kernel",
    "has_vendor_stack",
    "headers_package",
    "initramfs_builder",
    "initramfs_paths",
    "kernel_package",
    "kernels_to_serve",
    "live_facts",
    "live_signing",
    "module_blocked",
    "module_name",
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
