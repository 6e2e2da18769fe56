"""Runs the tools that mend a kernel's modules."""

import os
import re
from typing import List, Optional, Sequence

from ...base.commands import Output, find_program, run
from ...devices import packages
from ...devices.system import DEBIAN, EL, System
from ..drivers.compare import el_kernel_package, kernel_package
from .compare import BUILD, INDEX, INSTALL, Mend, initramfs_command
from .facts import Facts
from .installed import MODULES, module_name


def repair(mend: Mend, system: System, facts: Facts) -> Optional[Output]:
    """What the last tool said, or None if this host has no means of mending it."""
    if mend.kind == INSTALL:
        return _install(mend, system)
    if mend.kind == BUILD:
        return _build(mend.release, system)
    if mend.kind == INDEX:
        return run(["depmod", mend.release], timeout=None)
    return run(initramfs_command(system, mend.release, facts.initramfs.path is not None), timeout=None)


def _install(mend: Mend, system: System) -> Optional[Output]:
    owners = _owners(mend.release, mend.modules, system)
    if owners:
        return packages.reinstall(system, owners)
    extra = kernel_package(system._replace(kernel=mend.release))
    if extra is None:
        return None
    packages.install(system, [extra])
    return run(["depmod", mend.release], timeout=None)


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
    headers = {DEBIAN: f"linux-headers-{release}", EL: el_kernel_package(release, "devel")}.get(system.family or "")
    # UEK, ELRepo and Proxmox give theirs other names, so headers that are there must do.
    if headers and not os.path.isdir(f"{MODULES}/{release}/build"):
        packages.install(system, [headers])
    return run(["dkms", "autoinstall", "-k", release], timeout=None)
