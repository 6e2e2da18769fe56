"""The stack's kernel modules, and the other modules that are built against them."""

import glob
import os
import re
from typing import Collection, Dict, Iterable, List, NamedTuple, Sequence, Set, Tuple

from ...base.files import read_text
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ..kernel.api import module_name

TREE = "/var/lib/dkms"
# Where the stack's build leaves the headers and symbols that other modules are built against.
VENDOR_HEADERS = ("/usr/src/ofa_kernel", "/usr/src/ofa_kernel-dkms")
# dkms gives this status for a module that says it is not meant for the kernel.
NOT_FOR_THIS_KERNEL = 77

_CORE = ("mlnx-ofed-kernel", "mlnx-ofa_kernel")
# Built without NVIDIA's stack, these are empty shells that depend on no RDMA module, and always fail to load.
_PEER_MEMORY = ("nvidia_peermem", "nv_peer_mem")
# Their packages and installers may put these among the kernel's own modules.
_NEVER_THE_KERNELS = (*_PEER_MEMORY, "ko2iblnd")
_STACK_MODULES = ("ib_core", "mlx5_core")


class Package(NamedTuple):
    """A source tree as DKMS knows it."""

    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}/{self.version}"


def sources_in(root: str) -> List[Package]:
    """Those below `root`. The stack's core comes first, since the others are built against it."""
    found = []
    for path in glob.glob(f"{root}/usr/src/*/dkms.conf"):
        directory = path.split("/")[-2]
        names = re.findall(r"""(?m)^PACKAGE_NAME=["']?([\w.+-]+)""", read_text(path) or "")
        # The same tree may lie under a second name.
        found += [Package(name, directory[len(name) + 1 :]) for name in names[:1] if directory.startswith(f"{name}-")]
    return sorted(found, key=lambda package: (package.name not in _CORE, package))


def sources_among(paths: Collection[str]) -> List[Package]:
    """The installed ones that belong to the packages with these paths."""
    return [each for each in sources_in("") if f"/usr/src/{each.name}-{each.version}" in paths]


def dependents(kernels: Sequence[str], vendor_paths: Collection[str]) -> List[Package]:
    """What must be rebuilt for another stack. Refuses if a module depends on the stack and cannot be rebuilt."""
    stacks_own = sources_among(vendor_paths)
    vendor_files = {os.path.realpath(path) for path in vendor_paths if ".ko" in path}
    found: Set[Package] = set()
    for kernel in kernels:
        built = _installed_by_dkms(kernel)
        for path, needs_stack in _added_modules(kernel):
            name = module_name(path)
            if name in built and (needs_stack or name in _PEER_MEMORY):
                found.add(built[name])
            elif needs_stack and os.path.realpath(path) not in vendor_files:
                seen = f"{path} was built for the present stack, and DKMS cannot build it again"
                fix = "install that module's DKMS package in place of the prebuilt one, or remove it"
                raise Refusal(Finding("driver-dependent-module", WHOLE_HOST, seen, "a module that can be rebuilt", fix))
    return sorted(found.difference(stacks_own))


def build_commands(kernel: str, stack: Iterable[Package], dependent: Iterable[Package]) -> List[List[str]]:
    """Builds the stack, unless its packages' scripts have, and then builds the dependent modules again."""
    install = 'dkms install --force "$0" -k "$1"'
    is_installed = 'dkms status "$0" -k "$1" | grep -q ": installed"'
    return [
        *(["sh", "-c", f"{is_installed} || {install}", str(package), kernel] for package in stack),
        *(["sh", "-c", f'dkms remove "$0" -k "$1"; {install}', str(package), kernel] for package in dependent),
    ]


def _installed_by_dkms(kernel: str) -> Dict[str, Package]:
    """By module name. For each package and kernel, DKMS keeps a link to VERSION/KERNEL/ARCHITECTURE."""
    return {
        module_name(path): Package(link.split("/")[-2], os.path.realpath(link).split("/")[-3])
        for link in glob.glob(f"{TREE}/*/kernel-{kernel}-*")
        for path in glob.glob(f"{link}/module/*.ko*")
    }


def _added_modules(kernel: str) -> Iterable[Tuple[str, bool]]:
    """Each module that is not the kernel's own, and whether it uses the RDMA stack."""
    directory = f"/lib/modules/{kernel}"
    for line in (read_text(f"{directory}/modules.dep") or "").splitlines():
        path, _, needs = line.partition(":")
        if not path.startswith("kernel/") or module_name(path) in _NEVER_THE_KERNELS:
            yield f"{directory}/{path}", any(module_name(each) in _STACK_MODULES for each in needs.split())
