"""The machine that runs the lab: its architecture and its tools."""

import os
import platform
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple


class LabError(Exception):
    """The lab could not do what was asked. The message says why."""


class Architecture(NamedTuple):
    debian: str
    emulator: str
    machine: str
    cpu: str
    console: str
    firmware: str
    efi_loader: str


ARCHITECTURES = {
    "x86_64": Architecture(
        debian="amd64",
        emulator="qemu-system-x86_64",
        machine="q35,sata=off,smm=off",
        cpu="qemu64",
        console="ttyS0",
        firmware="/usr/share/ovmf/OVMF.fd",
        efi_loader="BOOTX64.EFI",
    ),
    "aarch64": Architecture(
        debian="arm64",
        emulator="qemu-system-aarch64",
        machine="virt",
        cpu="cortex-a57",
        console="ttyAMA0",
        firmware="/usr/share/qemu-efi-aarch64/QEMU_EFI.fd",
        efi_loader="BOOTAA64.EFI",
    ),
}


def architecture() -> Architecture:
    if platform.machine() not in ARCHITECTURES:
        raise LabError(f"Guests run on {' and '.join(ARCHITECTURES)}, not on {platform.machine()}.")
    return ARCHITECTURES[platform.machine()]


def run_tool(name: str, *arguments: str | Path, cwd: Path | None = None) -> str:
    """Run one of the host's tools and return what it printed."""
    tool = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if tool is None:
        raise LabError(f"{name} is not installed. `make demo` installs what the guests need.")
    done = subprocess.run([tool, *arguments], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"{name} exited with {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout
