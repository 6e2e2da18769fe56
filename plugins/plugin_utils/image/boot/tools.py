"""The programs of this machine that a boot needs."""

import os
import platform
from typing import NamedTuple

from ....module_utils.base.commands import find_program
from ....module_utils.base.finding import Refusal
from ....module_utils.image.guest import boot_unknown
from ..errors import BadImage


class Emulator(NamedTuple):
    program: str
    package: str
    machine: str
    cpu: str
    console: str


# EL 9 needs x86-64-v2 and EL 10 v3, which only QEMU's largest processor has.
_EMULATORS = {
    "x86_64": Emulator("qemu-system-x86_64", "qemu-system-x86", "q35", "max,la57=off", "ttyS0"),
    "aarch64": Emulator("qemu-system-aarch64", "qemu-system-arm", "virt", "cortex-a57", "ttyAMA0"),
}
# EL keeps QEMU out of the PATH.
_EL_QEMU = "/usr/libexec/qemu-kvm"


def cannot_boot(reason: str, fix: str) -> Refusal:
    return Refusal(boot_unknown(reason, fix))


def emulator() -> Emulator:
    found = _EMULATORS.get(platform.machine())
    if found is None:
        raise BadImage(f"--boot runs on {' and '.join(_EMULATORS)}, not on {platform.machine()}.")
    is_el = not find_program(found.program) and os.path.exists(_EL_QEMU)
    return found._replace(program=_EL_QEMU if is_el else required(found.program, found.package))


def required(program: str, package: str) -> str:
    path = find_program(program)
    if path is None:
        raise BadImage(f"--boot needs {program}. Install it; on Debian and Ubuntu its package is {package}.")
    return path


def static_busybox() -> str:
    path = required("busybox", "busybox-static")
    with open(path, "rb") as file:
        # A program that needs libraries names their loader at its start.
        if b"/ld-" in file.read(4096):
            raise BadImage(f"--boot needs a static busybox, and {path} is not. Install busybox-static.")
    return path
