"""Does all of a change that leaves the old stack as it is: finds, resolves, downloads and test-builds the new one."""

import hashlib
import os
import re
import tempfile
from typing import List, NamedTuple, Optional, Set

from ...base.commands import find_program, run
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices import packages
from ...maintenance.stack_record import Prepared
from ..kernel.api import headers_package, initramfs_builder, initramfs_paths, kernel_package, live_signing
from . import dkms, repository, sources, storage
from .compare import INBOX, INCOMPLETE, Wanted, present_stack, require_record
from .dry_build import Build, dry_build
from .host import Host
from .sources import DKMS, OLD, PROFILE, Source
from .tools.base import CACHE, PackageTool, Request, Versions
from .transaction import Resolved, Target, resolve, resolve_additions

# Those of these that the new stack brings are installed ahead of it, for the test build.
_BUILD_TOOLS = (DKMS, "gcc", "libc6-dev", "make", "patch", "perl")
_HOLDS_MODULES = re.compile("dkms|source|kmod|kmp|modules")
_VENDOR_CORE = re.compile("mlnx-of(ed-|a_)kernel")


class Swap(NamedTuple):
    """A change that is ready. `vendors` are NVIDIA's packages among those that were `installed` before it."""

    distribution: PackageTool
    old: Source
    new: Source
    installed: Versions
    vendors: Set[str]
    resolved: Resolved
    dependents: List[dkms.Package]
    prepared: Prepared


def prepare(host: Host, wanted: Wanted, key_file: Optional[str], runs_opensm: bool) -> Swap:
    record, tool = require_record(host.facts), host.tool
    _require_initramfs_builder(host)
    others, vendor_files = sources.host_files(tool)
    inbox = sources.open_source("distribution", tool, others, {})
    new = (
        sources.open_doca(repository.locate(wanted, key_file, host.system, tool), tool, others)
        if wanted.doca
        else inbox
    )
    # The old stack's repository tells which packages are NVIDIA's, and is the way back if the change fails.
    has_vendors = host.system.vendor_stack or record.unfinished
    old = sources.open_source(OLD, tool, others, vendor_files) if has_vendors and vendor_files else inbox
    if record.unfinished:
        new.tool.recover()

    installed = tool.installed()
    vendors = _vendor_packages(host, installed, old, new)
    old_paths = set(tool.paths_of(vendors))
    dependents = dkms.dependents(host.kernels, old_paths)
    required = [PROFILE] if wanted.doca else packages.INBOX[host.system.family or ""]
    # An installed pciutils is no part of either stack, and keeps its version.
    welcome = [] if wanted.doca else [*record.displaced, "mstflint", *({"pciutils"} - set(installed))]
    for_storage = (
        storage.packages_for(wanted.name, new.offered, installed, is_image=host.is_image) if wanted.doca else []
    )
    target = Target(new, [*required, *for_storage, *(["opensm"] if runs_opensm else [])], welcome)
    resolved = resolve(target, inbox.tool, installed, vendors)
    if any(resolved.transaction):
        _download(new, resolved.request)

    signing = live_signing()
    tested = (sorted(resolved.request.install.items()), dependents, signing, [card.pci_id for card in host.cards])
    prepared = Prepared(wanted.name, wanted.origin, host.kernels, hashlib.sha256(repr(tested).encode()).hexdigest())
    if prepared != record.prepared:
        arriving = [name for name in resolved.transaction.installs if name in new.offered]
        with tempfile.TemporaryDirectory(dir=CACHE) as unpacked:
            for name in filter(_HOLDS_MODULES.search, arriving):
                tool.unpack(new.tool.package_file(name, resolved.transaction.installs[name]), unpacked)
            _install_build_tools(host, new, resolved, bool(dependents or dkms.sources_in(unpacked)))
            cores = [name for name in installed if name in new.offered and _VENDOR_CORE.search(name)]
            keeps_modules = cores and not any(map(_VENDOR_CORE.search, arriving))
            # An image has no stack in use to protect, and is often built where mounts are not allowed.
            if not (host.is_image or keeps_modules):
                build = Build(wanted.name, bool(wanted.doca), host.kernels, unpacked, old_paths, dependents)
                dry_build(build, host.cards, signing)
    return Swap(inbox.tool, old, new, tool.installed(), vendors, resolved, dependents, prepared)


def _require_initramfs_builder(host: Host) -> None:
    for kernel in host.kernels:
        program = initramfs_builder(host.system, kernel)[0]
        if any(map(os.path.exists, initramfs_paths(kernel))) and not find_program(program):
            seen = f"{program} is not installed, so the initramfs of kernel {kernel} would keep the old modules"
            fix = "install initramfs-tools or dracut, and see that the host boots with the initramfs that it builds"
            raise Refusal(Finding("driver-build-failed", WHOLE_HOST, seen, "a tool that rebuilds it", fix))


def _vendor_packages(host: Host, installed: Versions, old: Source, new: Source) -> Set[str]:
    known = (old.offered, new.offered, require_record(host.facts).packages)
    vendors = {name for name, version in installed.items() if any(each.get(name) == version for each in known)}
    cores = list(filter(_VENDOR_CORE.search, installed))
    can_go_back = cores and all(old.offered.get(name) == installed[name] for name in cores)
    if present_stack(host.system, host.facts) not in (INBOX, INCOMPLETE) and not can_go_back:
        seen = (
            f"{host.system.vendor_release or 'the vendor stack'} is not in any repository that this host has, "
            "so Linkup can neither list its packages nor put them back after a failure"
        )
        fix = "add the repository of that exact version, or remove the stack with ofed_uninstall.sh and reboot"
        raise Refusal(Finding("driver-stack-unknown", WHOLE_HOST, seen, "a stack from a repository", fix))
    return vendors


def _install_build_tools(host: Host, new: Source, resolved: Resolved, builds: bool) -> None:
    """Also the kernel's own RDMA modules, where the distribution packages them apart and they are to be used."""
    names = []
    for kernel in host.kernels:
        if builds and not os.path.isdir(f"/lib/modules/{kernel}/build"):
            names.append(headers_package(host.system, kernel))
        if not new.offered and not os.path.isdir(f"/lib/modules/{kernel}/kernel/drivers/infiniband/hw/mlx5"):
            names += filter(None, [kernel_package(host.system._replace(kernel=kernel, vendor_stack=False))])
    if builds:
        names += [name for name in (DKMS, "make") if not find_program(name)]
        names += [name for name in _BUILD_TOOLS if name in resolved.transaction.installs]
    if names:
        request = resolve_additions(new, {name: resolved.transaction.installs.get(name) for name in names})
        _download(new, request)
        # If this fails, so does the build, and says what is missing.
        run(new.tool.commit_command(request), timeout=None, env=packages.QUIET_APT)


def _download(source: Source, request: Request) -> None:
    output = source.tool.download(request)
    if not output.ok:
        seen = f"the packages cannot be fetched and verified: {output.error_text(5)}"
        fix = "check the repository, its key and the host's free disk space"
        raise Refusal(Finding("driver-repository-failed", WHOLE_HOST, seen, "signed packages", fix))
