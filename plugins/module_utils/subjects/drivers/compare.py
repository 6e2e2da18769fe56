"""Says what a host's RDMA stack lacks for its cards."""

from typing import List, NamedTuple, Optional, Sequence

from ...base.files import MANAGED, FileChange
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.hardware import FAMILIES, MELLANOX, VIRTUAL
from ...base.operations import Change
from ...devices import memlock, packages
from ...devices.cards import Card
from ...devices.kernel_modules import IPOIB_MODULE
from ...devices.system import System
from ..kernel.api import kernel_package, module_blocked, modules_missing, needed_modules
from . import naming
from .api import INSTALL, LOAD, RELOAD_SYSTEMD
from .facts import BOOT_MODULES_FILE, Stack

# On Debian, * does not cover root.
_LOGIN_LIMITS = f"{MANAGED}\n* - memlock unlimited\nroot - memlock unlimited\n"
_SERVICE_LIMITS = f"{MANAGED}\n[Manager]\nDefaultLimitMEMLOCK=infinity\n"

RELOADING_SYSTEMD = Change(RELOAD_SYSTEMD, "", "make systemd read its new memlock limit")


class Shortfall(NamedTuple):
    packages: List[str]
    files: List[FileChange]
    modules: List[str]
    reload_systemd: bool
    device_names: Optional[FileChange]

    def changes(self) -> List[Change]:
        return [
            *([naming.as_change(self.device_names)] if self.device_names else []),
            *([installing(self.packages)] if self.packages else []),
            *(change.as_change() for change in self.files),
            *([RELOADING_SYSTEMD] if self.reload_systemd else []),
            *([loading(self.modules)] if self.modules else []),
        ]


def installing(names: Sequence[str]) -> Change:
    return Change(INSTALL, " ".join(names), f"install {', '.join(names)}")


def loading(modules: Sequence[str]) -> Change:
    return Change(LOAD, " ".join(modules), f"load {', '.join(modules)}")


def required_modules(cards: Sequence[Card]) -> List[str]:
    return needed_modules({card.family for card in cards if card.family})


def compare(system: System, cards: Sequence[Card], stack: Stack, device_names: str = naming.KEEP) -> Shortfall:
    """What is missing. Raises Refusal for a host whose stack Linkup cannot complete."""
    family = packages.require_supported(system)
    modules = required_modules(cards)
    _refuse_blocked(modules, stack)

    wanted_packages = [] if system.vendor_stack else [*packages.INBOX[family], *_firmware_tools(cards, stack)]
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
        memlock.LOGIN_FILE: _LOGIN_LIMITS,
        memlock.SERVICE_FILE: _SERVICE_LIMITS,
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
        # If the file was there and systemd still reports a lower limit, another file overrides it: no reload helps.
        reload_systemd=any(file.path == memlock.SERVICE_FILE for file in files) and stack.memlock.service is not None,
        device_names=naming.compare(device_names, stack.device_naming, cards, "rdma-core" in missing_packages),
    )


def _given_by_site(modules: Sequence[str], stack: Stack) -> List[str]:
    """Those of Linkup's files that would add nothing, now or after a reboot."""
    # udev loads a card's own driver by its PCI id. The RDMA half must be listed: an initramfs may lose it.
    at_boot = {*(stack.listed_at_boot or ()), *(family.modules[0] for family in FAMILIES.values())}
    given = {
        BOOT_MODULES_FILE: at_boot.issuperset(modules),
        memlock.LOGIN_FILE: stack.memlock.login == stack.memlock.login_hard == memlock.UNLIMITED,
        memlock.SERVICE_FILE: stack.memlock.service == stack.service_memlock_at_boot == memlock.UNLIMITED,
    }
    return [path for path in given if given[path]]


def no_adapter() -> Finding:
    fix = "reseat the card and enable its slot in the BIOS, until lspci lists it"
    return Finding("adapter-not-found", WHOLE_HOST, "no RDMA card is on the PCI bus", "an RDMA card", fix)


def _refuse_blocked(modules: Sequence[str], stack: Stack) -> None:
    """Refuses a blocked module: someone blocked it on purpose, and the next boot would not load it."""
    for name, path in (stack.modules.blocked or {}).items():
        if name in modules and name not in (stack.modules.loaded or ()):
            raise Refusal(module_blocked(name, path))


def _firmware_tools(cards: Sequence[Card], stack: Stack) -> List[str]:
    has_flash = any((card.pci_id or "").startswith(MELLANOX) and card.kind != VIRTUAL for card in cards)
    return ["mstflint"] if has_flash and not stack.firmware_tools else []
