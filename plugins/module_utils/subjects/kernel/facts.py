"""Reads the kernel that runs and the one that will boot next."""

import re
from typing import Dict, List, NamedTuple, Optional

from ...devices import kernel_modules
from ...devices.survey import FactReader
from ...devices.system import System
from ...evidence.evidence import Evidence
from ...evidence.live import collect
from ...evidence.rows import Command, Entries, Texts
from ...maintenance.mlx4_files import MODPROBE_FILE, RED_HAT_FILE
from . import bootloader
from . import installed as kernels
from .installed import Kernel, module_name

_INITRAMFS = ("/boot/initrd.img-{}", "/boot/initramfs-{}.img", "/boot/initrd-{}")
_SIGNATURES_ENFORCED = "/sys/module/module/parameters/sig_enforce"
_LOCKDOWN = "/sys/kernel/security/lockdown"

# Listing an initramfs takes seconds, so only that of a kernel newer than the running one is listed.
# The ~ makes sort agree with version_order, and put 427.el9 before its update 427.13.1.el9.
_INSPECT_NEWEST = r"""
release=$(ls /boot | sed -n 's/^vmlinuz-//p' | sed 's/\.el/~el/' | sort -V | tail -n 1 | sed 's/~el/.el/')
[ -n "$release" ] && [ "$release" != "$1" ] || exit 0
echo "release $release"
for name in ib_core mlx5_core mlx4_core; do
    signer=$(modinfo -k "$release" -F signer $name) && echo "signer $name $signer"
done
for image in "/boot/initrd.img-$release" "/boot/initramfs-$release.img" "/boot/initrd-$release"; do
    [ -r "$image" ] && { lsinitramfs "$image" || lsinitrd "$image"; } | grep -oE 'lib/modules/.*/mlx[45]_(core|ib)\.ko'
done
exit 0
"""

# The files are the arguments. The driver is usually loaded from the initramfs, with the copy that is in there.
_OLDER_THAN_PORT_MODES = r"""
for file in "$@"; do
    grep -qs '^[^#]' "$file" || continue
    for image in /boot/initr*; do
        [ "$file" -nt "$image" ] && echo "$image"
    done
done
exit 0
"""

_SIGNING_ROWS = (Texts((_SIGNATURES_ENFORCED, _LOCKDOWN)), Texts(("/proc/keys",), lines=" asymmetri "))
ROWS = (
    *kernels.ROWS,
    *bootloader.ROWS,
    Entries(tuple(pattern.format("*") for pattern in _INITRAMFS)),
    *_SIGNING_ROWS,
    Command(
        "newest-kernel",
        ("sh",),
        ("-c", _INSPECT_NEWEST.replace("{", "{{").replace("}", "}}"), "sh", "{kernel}"),
        timeout=120,
        only_with=("/boot/vmlinuz-*",),
    ),
    Command(
        "before-mlx4-modes",
        ("sh",),
        ("-c", _OLDER_THAN_PORT_MODES, "sh", MODPROBE_FILE, RED_HAT_FILE),
        only_with=(MODPROBE_FILE, RED_HAT_FILE),
    ),
)


class Initramfs(NamedTuple):
    """`modules` has the file of each of the cards' drivers in it, as in a kernel's index, if it was listed."""

    path: Optional[str] = None
    modules: Optional[Dict[str, str]] = None


class Signing(NamedTuple):
    """Whether the kernel loads only signed modules, and the descriptions of the keys that it knows."""

    enforced: bool
    keys: List[str]


class Facts(NamedTuple):
    """`signers` is None unless signatures are enforced; an unsigned module's signer is empty.

    `needs_initramfs` is true if the running kernel has one. `lacks_port_modes` is true if the next kernel's initramfs
    is older than the file with the mlx4 port modes. `blocked_at_boot` has the loaded modules that the next boot will
    not load, each with the file that blocks it. `unlisted` has the loaded modules that nothing lists for boot.
    """

    running: Optional[Kernel] = None
    next: Optional[Kernel] = None
    initramfs: Initramfs = Initramfs()
    needs_initramfs: bool = False
    blocked_at_boot: Optional[Dict[str, str]] = None
    signers: Optional[Dict[str, str]] = None
    keys: Optional[List[str]] = None
    lacks_port_modes: bool = False
    unlisted: Optional[List[str]] = None


def read(evidence: Evidence, system: System) -> Facts:
    """Reads ROWS. `blocked_at_boot` and `unlisted` also need the rows of kernel_modules."""
    if not kernels.were_searched(evidence):
        return Facts()
    installed = {kernel.release: kernel for kernel in kernels.read_kernels(evidence)}
    # With no image on its own disk, as on a diskless host, only the boot server knows what comes next.
    bootable = [release for release, kernel in installed.items() if kernel.image]
    running = installed.get(system.kernel or "")
    if not bootable:
        return Facts(running)
    release = bootloader.chosen_release(evidence, system, bootable) or bootable[-1]
    inspected = evidence.output("newest-kernel")
    listing = inspected.stdout if inspected and inspected.stdout.startswith(f"release {release}\n") else None
    enforced = _enforces_signatures(evidence)
    image, older = _initramfs_of(evidence, release), evidence.output("before-mlx4-modes")
    modules = kernel_modules.read_modules(evidence, system)
    loaded = modules.loaded or ()
    blocked = {**(modules.blocked or {}), **kernels.read_blocked_at_boot(evidence)}
    return Facts(
        running=running,
        next=installed[release],
        initramfs=Initramfs(image, None if listing is None else _listed(listing, release)),
        needs_initramfs=_initramfs_of(evidence, system.kernel or "") is not None,
        # A blocked module that is not loaded is a fault of the running system, and is reported as that.
        blocked_at_boot={name: path for name, path in blocked.items() if name in loaded},
        signers=dict(re.findall(r"^signer (\w+) ?(.*)$", listing, re.MULTILINE)) if listing and enforced else None,
        keys=_keys(evidence) or None,
        lacks_port_modes=older is not None and image in older.stdout.splitlines(),
        unlisted=sorted(set(loaded).difference(kernel_modules.read_listed(evidence))),
    )


def _enforces_signatures(evidence: Evidence) -> bool:
    return evidence.value(_SIGNATURES_ENFORCED) == "Y" or "[none]" not in (evidence.value(_LOCKDOWN) or "[none]")


def live_signing() -> Signing:
    evidence = collect(_SIGNING_ROWS, with_cards=False)
    return Signing(_enforces_signatures(evidence), _keys(evidence))


def kernels_to_serve(facts: Facts) -> List[str]:
    """The releases of the running and the next kernel. Empty if the host does not boot from its own disk."""
    return list(dict.fromkeys(kernel.release for kernel in (facts.running, facts.next) if kernel and facts.next))


def initramfs_paths(release: str) -> List[str]:
    """Where each distribution would have it."""
    return [pattern.format(release) for pattern in _INITRAMFS]


def _keys(evidence: Evidence) -> List[str]:
    return re.findall(r" asymmetri (.*)$", evidence.texts.get("/proc/keys", ""), re.MULTILINE)


def live_facts(system: System) -> Facts:
    return read(collect((*kernel_modules.ROWS, *ROWS)), system)


def _initramfs_of(evidence: Evidence, release: str) -> Optional[str]:
    return next(filter(evidence.exists, initramfs_paths(release)), None)


def _listed(listing: str, release: str) -> Dict[str, str]:
    """A link, as those in weak-updates are, is listed as `path -> target`. An added module beats the kernel's own."""
    paths = re.findall(rf"^lib/modules/{re.escape(release)}/(\S+)", listing, re.MULTILINE)
    return {module_name(path): path for path in sorted(paths, key=lambda path: not path.startswith("kernel/"))}


KERNEL_FACTS = FactReader("kernel", Facts, ROWS, lambda evidence, survey: read(evidence, survey.system))
