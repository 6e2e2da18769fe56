"""Reads the kernels that are installed, and what each has of the RDMA modules."""

import fnmatch
import posixpath
import re
from typing import Dict, List, NamedTuple, Optional

from ...devices.kernel_modules import ANY_MODULE
from ...evidence.evidence import Evidence
from ...evidence.rows import Entries, Texts

MODULES = "/lib/modules"

# Where a kernel keeps the RDMA modules, and what they depend on in Debian's, Ubuntu's, EL's and SUSE's builds.
_OWN_FILES = (
    "kernel/drivers/infiniband/core/*.ko*",
    "kernel/drivers/infiniband/*/*/*.ko*",
    "kernel/drivers/net/ethernet/mellanox/*/*.ko*",
    "kernel/drivers/net/ethernet/mellanox/mlx5/core/*.ko*",
    "kernel/drivers/net/macsec.ko*",
    "kernel/drivers/pci/controller/pci-hyperv-intf.ko*",
    "kernel/drivers/pps/pps_core.ko*",
    "kernel/drivers/ptp/ptp.ko*",
    "kernel/fs/configfs/configfs.ko*",
    "kernel/net/psample/psample.ko*",
    "kernel/net/tls/tls.ko*",
)
# DKMS and kmod packages put theirs here. MLNX_OFED's lie seven directories deep.
_ADDED_FILES = tuple(
    f"{directory}/{'*/' * depth}*.ko*" for directory in ("updates", "extra", "weak-updates") for depth in range(8)
)
_IMAGES = ("/boot/vmlinuz-{}", "/boot/vmlinux-{}", "/boot/Image-{}", MODULES + "/{}/vmlinuz")
# What lies beside a kernel in /boot under its name: a signature, a backup, or SUSE's compressed vmlinux.
_COPIES = (".signed", ".sig", ".hmac", ".old", ".bak", ".orig", ".dpkg-new", ".dpkg-tmp", ".gz", ".xz", ".zst")
_COMMAND_LINES = ("/etc/default/grub", "/etc/default/grub.d/*.cfg", "/etc/kernel/cmdline")

ROWS = (
    Texts((f"{MODULES}/*/modules.dep", f"{MODULES}/*/modules.builtin"), lines=f"/{ANY_MODULE}\\.ko"),
    Entries(tuple(f"{MODULES}/*/{pattern}" for pattern in ("kernel", *_OWN_FILES, *_ADDED_FILES))),
    Entries(tuple(pattern.format("*") for pattern in _IMAGES)),
    Texts(_COMMAND_LINES),
)


class Kernel(NamedTuple):
    """Module files are given from the kernel's own directory on, as in its index.

    `listed` has each RDMA module's file followed by those that it depends on, and is None if depmod never ran.
    `files` are those on disk; `lost` are in the index but absent, or links that lead nowhere.
    """

    release: str
    image: Optional[str]
    listed: Optional[Dict[str, List[str]]]
    built_in: List[str]
    files: List[str]
    lost: List[str]


def module_name(path: str) -> str:
    return posixpath.basename(path).partition(".ko")[0].replace("-", "_")


def were_searched(evidence: Evidence) -> bool:
    """Whether the evidence shows all kernels. An older capture counts too, if it searched these paths."""
    return evidence.complete or all(path in evidence.searched for row in ROWS for path in row.paths)


def read_kernels(evidence: Evidence) -> List[Kernel]:
    """The kernels, oldest first. A directory that a removed kernel left, or that has only weak-updates, is skipped."""
    with_image = re.findall(r"^(?:vmlinu[xz]|Image)-([1-9].*)$", "\n".join(evidence.children("/boot")), re.MULTILINE)
    with_modules = [
        release
        for release in evidence.children(MODULES)
        if evidence.exists(f"{MODULES}/{release}/kernel") or evidence.exists(f"{MODULES}/{release}/vmlinuz")
    ]
    releases = {release for release in (*with_image, *with_modules) if not release.endswith(_COPIES)}
    return [read_kernel(evidence, release) for release in sorted(releases, key=version_order)]


def read_kernel(evidence: Evidence, release: str) -> Kernel:
    directory = f"{MODULES}/{release}/"
    text = evidence.texts.get(f"{directory}modules.dep")
    # Old depmod wrote whole paths.
    lines = (line.replace(directory, "").replace(":", " ").split() for line in (text or "").splitlines())
    index = {module_name(line[0]): line for line in lines if line and re.fullmatch(ANY_MODULE, module_name(line[0]))}
    files = {
        path[len(directory) :]
        for path in evidence.modes
        if path.startswith(directory) and ".ko" in path[len(directory) :]
    }
    absent = {path for paths in index.values() for path in paths} - files
    return Kernel(
        release=release,
        image=next((path for path in (pattern.format(release) for pattern in _IMAGES) if path in evidence.modes), None),
        listed=None if text is None else index,
        built_in=sorted(map(module_name, evidence.texts.get(f"{directory}modules.builtin", "").split())),
        files=sorted(files),
        lost=sorted(filter(_was_looked_for, absent)) if were_searched(evidence) else [],
    )


def read_blocked_at_boot(evidence: Evidence) -> Dict[str, str]:
    """The modules that the kernel's command line will block, each with the file that says so."""
    option = re.compile(r"""[\s"'](?:modprobe\.blacklist|module_blacklist)=([\w,-]+)""")
    return {
        name.replace("-", "_"): path
        for pattern in _COMMAND_LINES
        for path in fnmatch.filter(evidence.texts, pattern)
        for line in evidence.texts[path].splitlines()
        for names in option.findall(" " + line.partition("#")[0])
        for name in names.split(",")
    }


def version_order(release: str) -> List[str]:
    """A sort key that puts 6.12 after 6.1 and, as rpm does, a number after a word: 427.13.1.el9 after 427.el9."""
    parts = re.findall(r"[0-9]+|[a-zA-Z]+", release)
    # A space sorts before every digit.
    return [part.zfill(12) if part.isdigit() else f" {part}" for part in parts]


def _was_looked_for(path: str) -> bool:
    return any(
        path.count("/") == pattern.count("/") and fnmatch.fnmatchcase(path, pattern)
        for pattern in (*_OWN_FILES, *_ADDED_FILES)
    )
