"""Says what would cost a host its cards at the next boot, and what of that can be repaired."""

from typing import Iterator, List, NamedTuple, Optional, Sequence

from ...base.finding import WARNING, Finding
from ...base.operations import Change
from ...devices.cards import Card
from ...devices.system import DEBIAN, System
from .check import absent, check_kernel, has_vendor_stack, needed_modules, needs_depmod, subject_of
from .facts import Facts
from .installed import Kernel

INSTALL = "install"
BUILD = "build"
INDEX = "index"
INITRAMFS = "initramfs"


class Repair(NamedTuple):
    """`modules` are those that INSTALL must bring back."""

    kind: str
    release: str
    modules: Sequence[str] = ()

    def __str__(self) -> str:
        return {
            INSTALL: f"install the package with {', '.join(self.modules)} for kernel {self.release}",
            BUILD: f"build the added modules for kernel {self.release} with DKMS",
            INDEX: f"run depmod for kernel {self.release}",
            INITRAMFS: f"rebuild the initramfs of kernel {self.release}",
        }[self.kind]

    def as_change(self) -> Change:
        return Change(self.kind, self.release, str(self))


def boot_findings(system: System, cards: Sequence[Card], facts: Facts) -> List[Finding]:
    kernel, families = facts.next, _families(cards)
    if kernel is None or not families:
        return []
    found = check_kernel(kernel, families, system, facts.blocked_at_boot or {}, vendor=_runs_vendor_stack(facts))
    if kernel.release == system.kernel:
        # What this kernel has never had, such as IPoIB, is not lost by booting it again.
        found = [finding for finding in found if finding.severity != WARNING]
    if all(finding.severity == WARNING for finding in found):
        found += [
            *_unsigned(kernel, facts),
            *_initramfs_faults(kernel, system, facts),
            *_half_driver(kernel, facts),
        ]
    return [finding._replace(seen=f"at the next boot: {finding.seen}") for finding in found]


def repairs(system: System, cards: Sequence[Card], facts: Facts) -> List[Repair]:
    """The next thing to do for each kernel. It may reveal a further repair, for the next round."""
    names = needed_modules(_families(cards))
    kernels = {kernel.release: kernel for kernel in (facts.running, facts.next) if kernel and _families(cards)}
    return [repair for repair in (_next_repair(kernel, names, system, facts) for kernel in kernels.values()) if repair]


def initramfs_command(system: System, release: str, exists: bool) -> List[str]:
    if system.family == DEBIAN:
        return ["update-initramfs", "-u" if exists else "-c", "-k", release]
    return ["dracut", "--force", "--kver", release]


def _next_repair(kernel: Kernel, names: Sequence[str], system: System, facts: Facts) -> Optional[Repair]:
    lacking = absent(kernel, names)
    running_index = (facts.running.listed if facts.running else None) or {}
    added = [name for name in lacking if name in running_index and not running_index[name][0].startswith("kernel/")]
    if added:
        return Repair(BUILD, kernel.release)
    if lacking:
        return Repair(INSTALL, kernel.release, lacking)
    if needs_depmod(kernel, names):
        return Repair(INDEX, kernel.release)
    if _runs_vendor_stack(facts) and not has_vendor_stack(kernel):
        return Repair(BUILD, kernel.release)
    if kernel == facts.next and any(_initramfs_faults(kernel, system, facts)):
        return Repair(INITRAMFS, kernel.release)
    return None


def _families(cards: Sequence[Card]) -> List[str]:
    return sorted({card.family for card in cards if card.family})


def _runs_vendor_stack(facts: Facts) -> bool:
    return facts.running is not None and has_vendor_stack(facts.running)


def _unsigned(kernel: Kernel, facts: Facts) -> Iterator[Finding]:
    """A kernel's own modules are signed with a key that is built into it, so only added ones are in doubt."""
    index = kernel.listed or {}
    for name, signer in (facts.signers or {}).items():
        if name not in index or index[name][0].startswith("kernel/"):
            continue
        if not signer or (facts.keys and not any(signer in key for key in facts.keys)):
            seen = f"{name} is signed by {signer}, whose key is not enrolled" if signer else f"{name} is not signed"
            fix = "sign the modules, and enrol their key with mokutil --import"
            wanted = "modules that Secure Boot accepts"
            yield Finding("module-signature-rejected", subject_of(kernel), seen, wanted, fix)
            return


def _initramfs_faults(kernel: Kernel, system: System, facts: Facts) -> Iterator[Finding]:
    path, modules = facts.initramfs
    fix = " ".join(initramfs_command(system, kernel.release, path is not None))
    if path is None and facts.needs_initramfs:
        seen = f"kernel {kernel.release} has no initramfs, although the running kernel has one"
        yield Finding("initramfs-missing", subject_of(kernel), seen, "an initramfs", fix)
    if facts.lacks_port_modes:
        seen = f"{path} is older than the file with the mlx4 port modes, so the ports may come up in others"
        yield Finding("port-mode-not-persistent", subject_of(kernel), seen, "modes that outlive a reboot", fix, WARNING)
    index = kernel.listed or {}
    stale = [name for name, file in (modules or {}).items() if name in index and not index[name][0].startswith(file)]
    if stale:
        seen = f"{path} loads another {stale[0]} than the one on disk, {index[stale[0]][0]}"
        yield Finding("module-stack-mixed", subject_of(kernel), seen, "modules of one stack", fix)


def _half_driver(kernel: Kernel, facts: Facts) -> Iterator[Finding]:
    """Loaded from an initramfs, the Ethernet half asks for the RDMA half while that is not there yet."""
    path, modules = facts.initramfs
    for core, half in (("mlx5_core", "mlx5_ib"), ("mlx4_core", "mlx4_ib")):
        if modules and core in modules and half not in modules and half in (facts.unlisted or ()):
            seen = f"{path} holds {core} without {half}, which may then stay unloaded"
            fix = f"run linkup.rdma.provision, or list {half} in a file in /etc/modules-load.d"
            yield Finding("rdma-driver-not-loaded", subject_of(kernel), seen, f"{half} loaded at boot", fix, WARNING)
