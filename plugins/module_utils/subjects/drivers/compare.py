"""Says what a host's RDMA stack lacks for its cards."""

from typing import List, NamedTuple, Optional, Sequence

from ...base.files import MANAGED, FileChange
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.hardware import FAMILIES, MELLANOX, VIRTUAL
from ...devices import packages
from ...devices.cards import Card
from ...devices.system import DEBIAN, EL, SUSE, System
from . import limits, naming
from .facts import BOOT_MODULES_FILE, CORE_MODULES, IPOIB_MODULE, Stack

# The package that holds the verbs providers comes first.
PACKAGES = {
    DEBIAN: ("ibverbs-providers", "libibverbs1", "librdmacm1", "rdma-core", "ibverbs-utils", "infiniband-diags"),
    EL: ("libibverbs", "librdmacm", "rdma-core", "libibverbs-utils", "infiniband-diags"),
    SUSE: ("libibverbs", "libibverbs1", "librdmacm1", "rdma-core", "libibverbs-utils", "infiniband-diags"),
}

# On Debian, * does not cover root.
_LOGIN_LIMITS = f"{MANAGED}\n* - memlock unlimited\nroot - memlock unlimited\n"
_SERVICE_LIMITS = f"{MANAGED}\n[Manager]\nDefaultLimitMEMLOCK=infinity\n"


class Shortfall(NamedTuple):
    packages: List[str]
    files: List[FileChange]
    modules: List[str]
    reload_systemd: bool
    device_names: Optional[FileChange]

    def describe(self) -> List[str]:
        return [
            *([naming.describe(self.device_names)] if self.device_names else []),
            *([f"install {', '.join(self.packages)}"] if self.packages else []),
            *(f"write {change.path}" for change in self.files),
            *([f"load {', '.join(self.modules)}"] if self.modules else []),
            *(["have systemd read its new memlock limit"] if self.reload_systemd else []),
        ]


def required_modules(cards: Sequence[Card]) -> List[str]:
    families = sorted({card.family for card in cards if card.family})
    return [*(name for family in families for name in FAMILIES[family].modules), *CORE_MODULES]


def kernel_package(system: System) -> Optional[str]:
    """Where a distribution keeps the RDMA modules that its smallest kernel install leaves out."""
    if system.vendor_stack or system.kernel is None:
        return None
    if system.distribution == "ubuntu":
        return f"linux-modules-extra-{system.kernel}"
    if system.family == EL and (system.major_version or 0) >= 8 and "uek" not in system.kernel:
        return el_kernel_package(system.kernel, "modules")
    return None


def el_kernel_package(release: str, part: str = "") -> str:
    """A variant such as 64k or rt ends the release, after a plus, and stands in the package's name instead."""
    version, _, variant = release.partition("+")
    return "-".join(filter(None, ("kernel", variant, part, version)))


def compare(system: System, cards: Sequence[Card], stack: Stack, device_names: str = naming.KEEP) -> Shortfall:
    """Refuses a host whose stack Linkup cannot complete."""
    family = packages.require_supported(system)
    modules = required_modules(cards)
    _refuse_blocked(modules, stack)

    wanted_packages = [] if system.vendor_stack else [*PACKAGES[family], *_firmware_tools(cards, stack)]
    missing_packages = [name for name in wanted_packages if name not in (stack.packages or ())]
    if "mstflint" in missing_packages:
        # mstfwreset runs setpci, and Debian's package does not bring it.
        missing_packages.append("pciutils")
    available = stack.modules.available
    absent = [name for name in modules if available is not None and name not in available]
    if absent:
        extra = kernel_package(system)
        if extra is None:
            raise Refusal(modules_missing(system, absent))
        missing_packages.append(extra)

    # Some kernels come without IPoIB, and RDMA works without it. The package for the absent modules brings it too.
    has_ipoib = available is None or IPOIB_MODULE in available or bool(absent)
    if has_ipoib and IPOIB_MODULE not in (stack.modules.blocked or {}):
        modules.append(IPOIB_MODULE)

    wanted_files = {
        BOOT_MODULES_FILE: "\n".join([MANAGED, *modules]) + "\n",
        limits.LOGIN_FILE: _LOGIN_LIMITS,
        limits.SERVICE_FILE: _SERVICE_LIMITS,
    }
    present = stack.managed_files or {}
    for path in _given_by_site(modules, stack):
        if path not in present:
            del wanted_files[path]
    files = [
        FileChange(path, present.get(path), text) for path, text in wanted_files.items() if present.get(path) != text
    ]
    return Shortfall(
        packages=missing_packages,
        files=files,
        modules=[name for name in modules if name not in (stack.modules.loaded or ())],
        # A running manager that reports a lower limit although the file was there is overruled by another file,
        # and no reload would change that.
        reload_systemd=any(file.path == limits.SERVICE_FILE for file in files) and stack.memlock.service is not None,
        device_names=naming.compare(device_names, stack.device_naming, cards, "rdma-core" in missing_packages),
    )


def _given_by_site(modules: Sequence[str], stack: Stack) -> List[str]:
    """Those of Linkup's files that would add nothing, now or after a reboot."""
    # udev loads a card's own driver by its PCI id. The RDMA half must be listed: an initramfs may lose it.
    at_boot = {*(stack.listed_at_boot or ()), *(family.modules[0] for family in FAMILIES.values())}
    given = {
        BOOT_MODULES_FILE: at_boot.issuperset(modules),
        limits.LOGIN_FILE: stack.memlock.login == stack.memlock.login_hard == limits.UNLIMITED,
        limits.SERVICE_FILE: stack.memlock.service == stack.service_memlock_at_boot == limits.UNLIMITED,
    }
    return [path for path in given if given[path]]


def no_adapter() -> Finding:
    fix = "reseat the card and enable its slot in the BIOS, until lspci lists it"
    return Finding("adapter-not-found", WHOLE_HOST, "no RDMA card is on the PCI bus", "an RDMA card", fix)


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


def _refuse_blocked(modules: Sequence[str], stack: Stack) -> None:
    """Someone blocked it on purpose, and it would be gone again after the next boot."""
    for name, path in (stack.modules.blocked or {}).items():
        if name in modules and name not in (stack.modules.loaded or ()):
            raise Refusal(module_blocked(name, path))


def _firmware_tools(cards: Sequence[Card], stack: Stack) -> List[str]:
    has_flash = any((card.pci_id or "").startswith(MELLANOX) and card.kind != VIRTUAL for card in cards)
    return ["mstflint"] if has_flash and not stack.firmware_tools else []
