"""Says whether a kernel would bring up cards of the given families."""

from typing import Iterable, Iterator, List, Mapping, Optional, Sequence

from ...base.finding import WARNING, Finding
from ...base.hardware import FAMILIES
from ...devices.kernel_modules import CORE_MODULES, IPOIB_MODULE
from ...devices.system import System
from .installed import Kernel, module_name
from .missing import kernel_package, module_blocked, modules_missing, reinstall_kernel

# Every module of MLNX_OFED and DOCA depends on this one.
_VENDOR_MARK = "mlx_compat"


def subject_of(kernel: Kernel) -> str:
    return f"kernel {kernel.release}"


def needed_modules(families: Iterable[str]) -> List[str]:
    return [*(name for family in sorted(families) for name in FAMILIES[family].modules), *CORE_MODULES]


def absent(kernel: Kernel, names: Iterable[str]) -> List[str]:
    """Those of the modules, and of what they depend on, that are nowhere on disk."""
    index = kernel.listed or {}
    lacking = [
        part
        for name in names
        if name not in kernel.built_in
        for part in ([module_name(path) for path in index[name] if path in kernel.lost] if name in index else [name])
    ]
    on_disk = set(map(module_name, kernel.files))
    return sorted(set(lacking) - on_disk)


def needs_depmod(kernel: Kernel, names: Iterable[str]) -> List[str]:
    """Those that are on disk, but not where the index says."""
    index = kernel.listed or {}
    wanted = [name for name in names if name not in kernel.built_in]
    unlisted = [name for name in wanted if name not in index]
    moved = [module_name(path) for name in wanted for path in index.get(name, ()) if path in kernel.lost]
    return sorted({*unlisted, *moved} & set(map(module_name, kernel.files)))


def has_vendor_stack(kernel: Kernel) -> bool:
    paths = [path for paths in (kernel.listed or {}).values() for path in paths]
    return any(module_name(path) == _VENDOR_MARK or (module_name(path) == "ib_core" and _added(path)) for path in paths)


def check_kernel(
    kernel: Kernel, families: Sequence[str], system: System, blocked: Mapping[str, str], *, vendor: bool = False
) -> List[Finding]:
    """The kernel's root fault, if it has one. With `vendor`, it must have the vendor's modules, not its own."""
    system = system._replace(kernel=kernel.release, vendor_stack=vendor or has_vendor_stack(kernel))
    error = next(_errors(kernel, families, system, blocked), None)
    found = error or _without_ipoib(kernel, system, blocked)
    return [found._replace(subject=subject_of(kernel))] if found else []


def _errors(kernel: Kernel, families: Sequence[str], system: System, blocked: Mapping[str, str]) -> Iterator[Finding]:
    names = needed_modules(families)
    index = kernel.listed or {}
    wanted = "the cards' modules, and all that they depend on"
    lacking = absent(kernel, names)
    if lacking:
        finding = modules_missing(system, lacking)._replace(wanted=wanted)
        yield finding._replace(fix=reinstall_kernel(system)) if kernel.lost and not system.vendor_stack else finding
    stale = needs_depmod(kernel, names)
    if stale:
        seen = f"kernel {kernel.release} has {', '.join(stale)} on disk, but modules.dep does not lead there"
        yield Finding("modules-missing-for-kernel", "", seen, wanted, f"depmod {kernel.release}")
    if system.vendor_stack and not has_vendor_stack(kernel):
        yield modules_missing(system, ["build of the vendor's modules"])._replace(wanted=wanted)
    yield from _mixed(kernel, families)
    dependencies = [module_name(path) for name in names for path in index.get(name, ())]
    for name in (*names, *dependencies):
        if name in blocked and name not in kernel.built_in:
            yield module_blocked(name, blocked[name])


def _mixed(kernel: Kernel, families: Sequence[str]) -> Iterator[Finding]:
    index = kernel.listed or {}
    vendor = has_vendor_stack(kernel)
    for family in families:
        # A whole driver may be added on top of the kernel's own core, as ELRepo does for cards that EL has dropped.
        names = [*FAMILIES[family].modules, *((*CORE_MODULES, IPOIB_MODULE) if vendor else ())]
        files = [index[name][0] for name in names if name in index]
        files += {path for name in names for path in index.get(name, ()) if vendor and module_name(path) == "ib_core"}
        added = [module_name(path) for path in files if _added(path)]
        own = [module_name(path) for path in files if not _added(path)] + sorted(set(names) & set(kernel.built_in))
        if vendor and family != "mlx5" and set(own) >= set(FAMILIES[family].modules):
            seen = f"the vendor's stack in kernel {kernel.release} has no {family} driver"
            fix = "remove MLNX_OFED or DOCA, and use the distribution's stack"
            yield Finding("stack-unsupported", "", seen, f"a stack with {family}", fix)
        if own and added:
            seen = f"{', '.join(added)} would come from the vendor, and {', '.join(own)} from kernel {kernel.release}"
            fix = f"install all of the vendor's modules for this kernel or none, then run depmod {kernel.release}"
            yield Finding("module-stack-mixed", "", seen, "modules of one stack", fix)


def _without_ipoib(kernel: Kernel, system: System, blocked: Mapping[str, str]) -> Optional[Finding]:
    seen = f"kernel {kernel.release} has no {IPOIB_MODULE}"
    if absent(kernel, [IPOIB_MODULE]):
        if system.vendor_stack or kernel_package(system):
            fix = modules_missing(system, [IPOIB_MODULE]).fix
        elif IPOIB_MODULE in (kernel.listed or {}):
            fix = reinstall_kernel(system)
        else:
            fix = "for IPoIB, use the distribution's standard kernel"
            if "-cloud-" not in kernel.release:
                fix = f"if it was deleted, {reinstall_kernel(system)}; if not, {fix}"
    elif needs_depmod(kernel, [IPOIB_MODULE]):
        seen, fix = (
            f"modules.dep of kernel {kernel.release} does not lead to {IPOIB_MODULE}",
            f"depmod {kernel.release}",
        )
    elif IPOIB_MODULE in blocked:
        finding = module_blocked(IPOIB_MODULE, blocked[IPOIB_MODULE])
        seen, fix = finding.seen, finding.fix
    else:
        return None
    return Finding("ipoib-missing", "", f"{seen}, so RDMA works and IP over InfiniBand does not", "IPoIB", fix, WARNING)


def _added(path: str) -> bool:
    return not path.startswith("kernel/")
