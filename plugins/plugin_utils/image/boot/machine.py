"""Runs QEMU until the image powers off."""

import json
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....module_utils.base.commands import Output
from ....module_utils.base.finding import Refusal
from ....module_utils.image.guest import boot_failed
from .drives import Drive
from .initramfs import UNIT
from .tools import Emulator, cannot_boot

# The image's fstab and crypttab name disks that are not there. The last line saves time under emulation.
_KERNEL_OPTIONS = (
    f"quiet panic=-1 systemd.unit={UNIT} fstab=no luks=no selinux=0 systemd.firstboot=0 systemd.show_status=auto "
    "mitigations=off cryptomgr.notests no_timer_check nowatchdog audit=0 norandmaps init_on_alloc=0"
)
_ANSWER_BYTES = 1 << 20
# After a panic, the cause comes before the stack trace.
_TRACE = re.compile(r"^\[[ 0-9.]+\] CPU: .*", re.DOTALL | re.MULTILINE)
_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")


def run_machine(emulator: Emulator, directory: Path, drives: Sequence[Drive], seconds: int) -> Any:
    """`directory` holds the kernel and the initramfs. Returns the probe's answer."""
    answer, console = directory / "answer", directory / "console"
    answer.write_bytes(bytes(_ANSWER_BYTES))
    try:
        done = subprocess.run(
            command(emulator, drives),
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        seen = f"the boot had not ended after {seconds} s: {_error_text(console)}"
        raise Refusal(boot_failed(seen, "on a slow machine, raise --boot-timeout")) from None
    if done.returncode:
        error_text = Output(done.returncode, done.stdout, done.stderr).error_text()
        raise cannot_boot(f"QEMU failed: {error_text}", "fix this error")
    try:
        return json.loads(answer.read_bytes().rstrip(b"\0"))
    except (ValueError, RecursionError):
        seen = f"the boot ended before the probe: {_error_text(console)}"
        raise Refusal(boot_failed(seen, "fix the error that the console shows")) from None


def command(emulator: Emulator, drives: Sequence[Drive]) -> list[str]:
    """Without KVM: some nested machines offer it and then hang, and a user may not have it."""
    options = [
        ("-machine", emulator.machine),
        ("-accel", "tcg"),
        ("-cpu", emulator.cpu),
        ("-smp", "2"),
        ("-m", "1024"),
        ("-nic", "none"),
        ("-display", "none"),
        ("-sandbox", "on,spawn=deny,elevateprivileges=deny"),
        ("-serial", "file:console"),
        ("-kernel", "kernel"),
        ("-initrd", "initramfs"),
        ("-append", f"{_KERNEL_OPTIONS} console={emulator.console}"),
        ("-blockdev", "driver=raw,node-name=drive0,file.driver=file,file.filename=answer"),
        *(("-blockdev", drive.option(f"drive{number}")) for number, drive in enumerate(drives, 1)),
        *(("-device", f"virtio-blk-pci,drive=drive{number}") for number in range(len(drives) + 1)),
    ]
    return [
        emulator.program,
        "-nodefaults",
        "-no-user-config",
        "-no-reboot",
        *(word for pair in options for word in pair),
    ]


def _error_text(console: Path) -> str:
    if not console.exists():
        return "the console is empty"
    with console.open("rb") as file:
        file.seek(max(0, console.stat().st_size - 65536))
        text = _ESCAPE.sub("", _TRACE.sub("", file.read().decode(errors="replace")))
    return Output(0, text.strip() or "the console is empty", "").error_text(4)[-600:]
