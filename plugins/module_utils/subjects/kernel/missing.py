"""Names the packages that hold a kernel's modules, and words the findings about a module that cannot be loaded."""

from typing import Optional, Sequence

from ...base.finding import WHOLE_HOST, Finding
from ...devices import packages
from ...devices.system import DEBIAN, EL, SUSE, System


def kernel_package(system: System) -> Optional[str]:
    """Where a distribution keeps the RDMA modules that its smallest kernel install leaves out."""
    if system.vendor_stack or system.kernel is None:
        return None
    if system.distribution == "ubuntu":
        return f"linux-modules-extra-{system.kernel}"
    if system.family == EL and (system.major_version or 0) >= 8 and "uek" not in system.kernel:
        return el_kernel_package(system.kernel, "modules")
    return None


def headers_package(system: System, release: str) -> str:
    if system.family == SUSE:
        version, _, flavour = release.rpartition("-")
        return f"kernel-{flavour}-devel={version}"
    return el_kernel_package(release, "devel") if system.family == EL else f"linux-headers-{release}"


def el_kernel_package(release: str, part: str = "") -> str:
    """A variant such as 64k or rt ends the release, after a plus, and stands in the package's name instead."""
    version, _, variant = release.partition("+")
    return "-".join(filter(None, ("kernel", variant, part, version)))


def reinstall_kernel(system: System) -> str:
    own = {DEBIAN: f"linux-image-{system.kernel}", EL: el_kernel_package(system.kernel or "")}.get(system.family or "")
    return packages.install_command(system.family, [kernel_package(system) or own or "kernel-default"], again=True)


def modules_missing(system: System, absent: Sequence[str]) -> Finding:
    extra = kernel_package(system)
    if system.vendor_stack:
        fix = f"rebuild the vendor's modules for this kernel: dkms autoinstall -k {system.kernel}"
        if system.family != DEBIAN:
            fix += "; if they came as kmod RPMs, install those for this kernel, or build them with doca-kernel-support"
    elif extra:
        fix = f"{packages.install_command(system.family, [extra])}; if it is installed, {reinstall_kernel(system)}"
    else:
        fix = (
            f"if they were deleted, {reinstall_kernel(system)}; "
            "if not, boot the distribution's standard kernel, or one that still supports this card"
        )
    seen = f"kernel {system.kernel} has no {', '.join(absent)}"
    return Finding("modules-missing-for-kernel", WHOLE_HOST, seen, "the card's modules for the running kernel", fix)


def module_blocked(name: str, path: str) -> Finding:
    seen = f"{path} blocks {name}"
    return Finding("rdma-driver-not-loaded", WHOLE_HOST, seen, f"{name} loaded", f"remove the {name} line from {path}")
