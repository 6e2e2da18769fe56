"""Boots each kernel of an image, and gives the reason for any that cannot be booted."""

import functools
import platform
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ....module_utils.base.finding import ERROR, Finding, Refusal
from ....module_utils.evidence.evidence import Evidence
from ....module_utils.image.guest import boot_failed, boot_unknown
from ....module_utils.subjects.kernel.check import needed_modules, subject_of
from ....module_utils.subjects.kernel.installed import Kernel, read_kernels
from ...core.text import printable
from ...report.model import HostReport, PortReport, with_verdict
from ..errors import refusing_damage
from ..formats import Image
from . import initramfs
from .drives import Drive, drives_of
from .kernel import ModuleIndex
from .machine import run_machine
from .tools import cannot_boot, emulator, static_busybox

_SYSTEMD = ("/usr/lib/systemd/systemd", "/lib/systemd/systemd")
_PYTHON = ("/usr/bin/python3", "/usr/libexec/platform-python")
_ON_A_CARD = "prove the image on a host with a card"
# These would only fail again, under another code.
_BLOCKING_CODES = ("libibverbs-missing", "userspace-mismatch", "memlock-low")


def boot_each_kernel(
    image: Image, evidence: Evidence, findings: Sequence[Finding], families: Sequence[str], seconds: int
) -> Iterator[tuple[str, HostReport]]:
    """`findings` are those of the image's files."""
    kernels = [] if image.container else read_kernels(evidence)
    if not kernels:
        reason = "a container has no kernel of its own" if image.container else "the image has no kernel"
        yield "boot", _report([boot_unknown(reason, "run linkup probe in it, on a host with a card")])
    with tempfile.TemporaryDirectory(prefix="linkup-boot-") as scratch:
        drives = functools.cache(functools.partial(drives_of, image, Path(scratch)))
        for number, kernel in enumerate(kernels):
            try:
                _require_no_errors(kernel, findings)
                with refusing_damage():
                    report = _read(_boot(image, kernel, families, drives, Path(scratch, str(number)), seconds))
            except Refusal as refusal:
                report = _report([refusal.finding])
            yield f"boot {kernel.release}", report


def _require_no_errors(kernel: Kernel, findings: Sequence[Finding]) -> None:
    for finding in findings:
        if finding.severity == ERROR and (finding.subject == subject_of(kernel) or finding.code in _BLOCKING_CODES):
            raise cannot_boot(f"it was not booted, as its files have the error {finding.code}", "fix that error first")


def _boot(
    image: Image,
    kernel: Kernel,
    families: Sequence[str],
    drives: Callable[[], list[Drive]],
    directory: Path,
    seconds: int,
) -> Any:
    index = ModuleIndex(image.root, kernel)
    if index.lacking(["rdma_rxe"]):
        raise cannot_boot(f"kernel {kernel.release} has no Soft-RoCE (rdma_rxe)", _ON_A_CARD)
    if not image.root.file("/etc/libibverbs.d/rxe.driver"):
        raise cannot_boot("the image's libibverbs has no provider for Soft-RoCE (rxe)", _ON_A_CARD)
    systemd, python = _program(image, _SYSTEMD), _program(image, _PYTHON)
    machine, busybox = emulator(), static_busybox()
    early = list(dict.fromkeys(["virtio_pci", "virtio_blk", "overlay", *(drive.kind for drive in drives())]))
    if lacking := index.lacking([*early, "dummy"]):
        raise cannot_boot(f"kernel {kernel.release} has no {', '.join(lacking)}, which this test needs", _ON_A_CARD)

    stage = directory / "stage"
    stage.mkdir(parents=True)
    index.copy_out(early, directory / "kernel", stage / "modules")
    # The mark of the x86 boot protocol.
    if ((directory / "kernel").read_bytes()[0x202:0x206] == b"HdrS") != (platform.machine() == "x86_64"):
        seen = f"{kernel.image} is no kernel for {platform.machine()}"
        raise cannot_boot(seen, "boot it on a machine of its own architecture")
    initramfs.add_init(stage, drives(), image.directory, systemd)
    initramfs.add_probe(stage, busybox, python, needed_modules(families))
    initramfs.pack(stage, busybox, directory / "initramfs")
    return run_machine(machine, directory, drives(), seconds)


def _program(image: Image, paths: Sequence[str]) -> str:
    path = next(filter(image.root.file, paths), None)
    if path is None:
        raise cannot_boot(f"the image has no {paths[0]}, which this test needs", _ON_A_CARD)
    return path


def _read(answer: Any) -> HostReport:
    try:
        report = _report([Finding(*finding) for finding in answer["findings"]])
        report.ports = [_port(**port) for port in answer["ports"]]
    except (LookupError, TypeError, ValueError):
        return _report([boot_failed("the probe's answer is garbled", "boot it again")])
    return report


def _port(state: str, probe: dict[str, Any]) -> PortReport:
    no_card = {name: None for name, field in PortReport.model_fields.items() if field.is_required()}
    seen = {"state": state, "probe": probe, **{key: probe[key] for key in ("device", "port", "proven")}}
    return PortReport.model_validate(
        {**no_card, **seen, "model": "Soft-RoCE", "link_layer": "Ethernet", "wanted": True}
    )


def _report(findings: Sequence[Finding]) -> HostReport:
    unknown = any(finding.code == "image-boot-unknown" for finding in findings)
    return with_verdict([Finding(*map(printable, finding)) for finding in findings], known=not unknown)
