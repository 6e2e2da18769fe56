"""Replaces one stack's packages with another's, checks the result, and goes back if it is not whole."""

import os
import shutil
from typing import Collection, List, Optional

from ...base.commands import run
from ...base.finding import ERROR, WHOLE_HOST, Finding, Refusal
from ...devices import packages, system
from ...evidence.live import collect
from ...maintenance.host import run_to_the_end
from ...maintenance.stack_record import DIRECTORY
from ..kernel.api import (
    INSTALLED_ROWS,
    check_kernel,
    has_vendor_stack,
    initramfs_builder,
    initramfs_paths,
    read_kernels,
)
from . import dkms
from .host import Host
from .prepare import Swap
from .sources import Source
from .tools.base import Request
from .transaction import Target, resolve, unmet_parts

_LOG = f"{DIRECTORY}/install.log"
_WAY_BACK_LOG = f"{DIRECTORY}/go-back.log"


def go_forward(host: Host, swap: Swap, lock: int) -> Optional[str]:
    """Returns what went wrong, if anything did."""
    return _install(host, swap, swap.new, swap.resolved.request, lock, _LOG)


def go_back(host: Host, swap: Swap, lock: int) -> Optional[str]:
    """Puts back the packages that the host had. Returns what went wrong, if anything did."""
    swap.old.tool.recover()
    installed = host.tool.installed()
    changed = [name for name, version in swap.installed.items() if installed.get(name) != version]
    vendors = {name for name in installed if installed[name] == swap.new.offered.get(name) or name in swap.vendors}
    # What the failed change added of the distribution's stack would be in the way of NVIDIA's.
    vendors.update(name for name in swap.resolved.request.install if name in installed and name not in swap.installed)
    try:
        request = resolve(Target(swap.old, (), changed), swap.distribution, installed, vendors).request
    except Refusal as refusal:
        return refusal.finding.seen
    return _install(host, swap, swap.old, request, lock, _WAY_BACK_LOG)


def _install(host: Host, swap: Swap, source: Source, request: Request, lock: int, log: str) -> Optional[str]:
    settings = (f"{name}={value}" for name, value in {**packages.QUIET_APT, **packages.START_NOTHING}.items())
    output = run_to_the_end(["env", *settings, *source.tool.commit_command(request)], log=log, lock=lock)
    installed = host.tool.installed()
    unmet = unmet_parts(request, installed)
    if unmet or not (output.ok or output.status in packages.ZYPPER_DONE):
        return f"the package manager failed{f' at {unmet}' if unmet else ''} ({log}): {output.error_text(4)}"
    source.tool.tidy(request.install)
    vendors = [name for name, version in installed.items() if source.offered.get(name) == version]
    return _build(host, vendors, swap.dependents) or _check(host, is_vendor=bool(source.offered))


def _build(host: Host, vendors: Collection[str], dependents: List[dkms.Package]) -> Optional[str]:
    for directory in () if vendors else dkms.VENDOR_HEADERS:
        # The GPU driver and Lustre would find these, and be built for a stack that is gone.
        shutil.rmtree(directory, ignore_errors=True)
    stack = dkms.sources_among(set(host.tool.paths_of(vendors)))
    for kernel in host.kernels:
        for argv in dkms.build_commands(kernel, stack, dependents):
            output = run(argv, timeout=None, env=packages.QUIET_APT)
            if output.status not in (0, dkms.NOT_FOR_THIS_KERNEL):
                return f"{argv[-2]} did not build for kernel {kernel}: {output.error_text()}"
        commands = [["depmod", kernel]]
        if any(map(os.path.exists, initramfs_paths(kernel))):
            commands.append(initramfs_builder(host.system, kernel))
        for argv in commands:
            output = run(argv, timeout=None)
            if not output.ok:
                return f"{' '.join(argv)} failed: {output.error_text()}"
    return None


def _check(host: Host, *, is_vendor: bool) -> Optional[str]:
    evidence = collect((*system.ROWS, *INSTALLED_ROWS), with_cards=False)
    now = system.read_system(evidence)
    if now.vendor_stack != is_vendor:
        return f"NVIDIA's /etc/infiniband/openib.conf or ofed_info is {'missing' if is_vendor else 'still there'}"
    families = sorted({card.family for card in host.cards if card.family})
    for kernel in (kernel for kernel in read_kernels(evidence) if kernel.release in host.kernels):
        if has_vendor_stack(kernel) and not is_vendor:
            return f"kernel {kernel.release} still has NVIDIA's modules"
        for finding in check_kernel(kernel, families, now, {}, vendor=is_vendor):
            if finding.severity == ERROR:
                return finding.seen
    return None


def failure(problem: str, old: str, new: str, problem_going_back: Optional[str]) -> Finding:
    if problem_going_back is None:
        seen = f"the change to {new} failed, and {old} is back in place: {problem}"
        return Finding("driver-change-failed", WHOLE_HOST, seen, new, "fix that, and run again")
    seen = f"the change to {new} failed: {problem}. Going back to {old} failed too: {problem_going_back}"
    fix = "do not reboot the host: the modules in memory still work. Fix the error, and run provision again"
    return Finding("driver-change-unfinished", WHOLE_HOST, seen, "one whole stack", fix)
