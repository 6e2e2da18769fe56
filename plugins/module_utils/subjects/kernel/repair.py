"""Runs the tools that repair a kernel's modules."""

import os
import re
from typing import List, Optional, Sequence

from ...base.commands import Output, find_program, run
from ...devices import packages
from ...devices.system import DEBIAN, System
from .compare import BUILD, INDEX, INSTALL, Repair, initramfs_command
from .facts import initramfs_paths
from .installed import MODULES, module_name
from .missing import headers_package, kernel_package


def run_repair(repair: Repair, system: System) -> Optional[Output]:
    """Runs the repair. Returns the last tool's output, or None if this host has no tool or package for it."""
    if repair.kind == INSTALL:
        return _install(repair, system)
    if repair.kind == BUILD:
        return _build(repair.release, system)
    if repair.kind == INDEX:
        return run(["depmod", repair.release], timeout=None)
    return run(initramfs_builder(system, repair.release), timeout=None)


def initramfs_builder(system: System, release: str) -> List[str]:
    """The command that this host builds a kernel's initramfs with."""
    path = next(filter(os.path.exists, initramfs_paths(release)), None)
    command = initramfs_command(system, release, path is not None)
    if not find_program(command[0]) and find_program("dracut"):
        # Debian's dracut brings no update-initramfs, and its own default name is not the one that GRUB loads.
        return ["dracut", "--force", path or initramfs_paths(release)[0], release]
    return command


def _install(repair: Repair, system: System) -> Optional[Output]:
    owners = _owners(repair.release, repair.modules, system)
    if owners:
        return packages.reinstall(system, owners)
    extra = kernel_package(system._replace(kernel=repair.release))
    if extra is None:
        return None
    packages.install(system, [extra])
    return run(["depmod", repair.release], timeout=None)


def _owners(release: str, modules: Sequence[str], system: System) -> List[str]:
    """The installed packages that should have put these modules on disk."""
    if system.family == DEBIAN:
        listing = run(["dpkg-query", "--search", f"*{MODULES}/{release}/*.ko*"], timeout=None).stdout
    else:
        each_file = "[%{=NAME}-%{=VERSION}-%{=RELEASE}.%{=ARCH}: %{FILENAMES}\\n]"
        listing = run(["rpm", "-qa", "--qf", each_file, "kernel*"], timeout=None).stdout
    files = re.findall(f"^(\\S+): (\\S*{MODULES}/{re.escape(release)}/\\S+\\.ko\\S*)$", listing, re.MULTILINE)
    return sorted({package for package, path in files if module_name(path) in modules})


def _build(release: str, system: System) -> Optional[Output]:
    if find_program("dkms") is None:
        return None
    # UEK, ELRepo and Proxmox give theirs other names, so headers that are there must do.
    if not os.path.isdir(f"{MODULES}/{release}/build"):
        packages.install(system, [headers_package(system, release)])
    return run(["dkms", "autoinstall", "-k", release], timeout=None)
