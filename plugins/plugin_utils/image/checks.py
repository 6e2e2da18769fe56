"""Checks an image's files."""

import re
from collections.abc import Iterator, Sequence

from ...module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ...module_utils.devices import memlock, system
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.subjects.driver_stack.compare import updater_at_boot
from ...module_utils.subjects.driver_stack.facts import UPDATER_ROW, updates_firmware_at_boot
from ...module_utils.subjects.drivers import facts as stack
from ...module_utils.subjects.kernel import installed as kernels
from ...module_utils.subjects.kernel.check import check_kernel, has_vendor_stack
from . import clones, loading, units, userspace

ROWS = (
    *system.ROWS,
    *stack.STORED_ROWS,
    *memlock.BOOT_ROWS,
    UPDATER_ROW,
    *kernels.ROWS,
    *units.ROWS,
    *loading.ROWS,
    *userspace.ROWS,
    *clones.ROWS,
)


def check_image(
    evidence: Evidence, families: Sequence[str], *, container: bool = False, subnet_manager: bool = False
) -> list[Finding]:
    """A container takes its kernel, its limits and its network from the host, and starts no service."""
    target = system.read_system(evidence)
    present = stack.read_stack(evidence, target)
    findings = list(userspace.unusable(evidence, target, present.verbs, families))
    if not container:
        findings = [
            *_kernels(evidence, target, present, families),
            *findings,
            *_memlock(evidence),
            *([updater_at_boot()] if updates_firmware_at_boot(evidence) else []),
            *clones.cloned(evidence, subnet_manager=subnet_manager),
        ]
    return sorted(findings, key=lambda finding: finding.severity != ERROR)


def _kernels(
    evidence: Evidence, target: system.System, present: stack.Stack, families: Sequence[str]
) -> Iterator[Finding]:
    installed = kernels.read_kernels(evidence)
    if not installed:
        fix = "install a kernel; if this is a container's root, add --container"
        yield Finding("modules-missing-for-kernel", WHOLE_HOST, "there is no kernel in the image", "a kernel", fix)
        return
    blocked = {**kernels.read_blocked_at_boot(evidence), **(present.modules.blocked or {})}
    vendor_modules = any(map(has_vendor_stack, installed))
    for kernel in installed:
        yield from check_kernel(kernel, families, target, blocked, vendor=vendor_modules and target.vendor_stack)
    if target.vendor_stack and not vendor_modules:
        seen = "MLNX_OFED or DOCA is installed, and no kernel has its modules"
        fix = "build the vendor's modules with dkms autoinstall, or remove the vendor's packages"
        yield Finding("module-stack-mixed", WHOLE_HOST, seen, "libraries and modules of one stack", fix, WARNING)
    yield from loading.not_loaded_at_boot(evidence, installed, families)


def _memlock(evidence: Evidence) -> Iterator[Finding]:
    """A service can lift its own limit, as slurmd does. A login cannot, and here no probe will show that it fails."""
    at_boot = memlock.read_memlock_at_boot(evidence)
    login = at_boot.service if at_boot.login is None else at_boot.login
    # Red Hat's manual lifts the limit for a group, and an image does not say who will be in it.
    settings = "\n".join(text for path, text in evidence.texts.items() if path.startswith("/etc/security/"))
    groups = list(set(re.findall(r"^[ \t]*@(\S+)[ \t]+\S+[ \t]+memlock", settings, re.MULTILINE)))
    lifted = memlock.UNLIMITED in (login, memlock.read_memlock(evidence, groups=groups).login)
    for finding in memlock.shortfalls(at_boot):
        yield finding._replace(severity=WARNING if lifted else ERROR)
