"""Reads which RDMA stack a host has, and Linkup's record of the last change to it."""

import re
from typing import Dict, List, NamedTuple, Optional

from ...devices.survey import FactReader
from ...evidence.evidence import Evidence
from ...evidence.rows import Command, Entries, Texts
from ...maintenance.stack_record import DIRECTORY, RECORD, Record, parse_record

TOPIC = "driver-stack"
OPENIB_CONF = "/etc/infiniband/openib.conf"
# The packages whose versions show that a stack is whole.
KEY_PACKAGE = "doca-ofed|mlnx-of(ed-|a_)kernel[a-z-]*|libibverbs1?|ibverbs-providers|rdma-core|librdmacm1?"

_PIN_FILES = (
    "/etc/apt/*.d/*linkup-doca*",
    "/etc/yum.repos.d/linkup-doca.repo",
    "/etc/zypp/repos.d/linkup-doca.repo",
)
_LOADED_VERSION = "/sys/module/mlx5_core/version"
_LIST_PACKAGES = r"""
if [ -e /etc/debian_version ] && [ -s /var/lib/dpkg/status ]; then
    dpkg-query -W -f='${{Package}} ${{Version}} ${{db:Status-Status}}\n'
fi
if command -v rpm > /dev/null; then
    rpm -qa --qf '%{{NAME}} %{{VERSION}}-%{{RELEASE}} installed\n'
fi
"""
_PACKAGES = Command("stack-packages", ("sh",), ("-c", _LIST_PACKAGES), topic=TOPIC, lines=f"^({KEY_PACKAGE}) ")

UPDATER_ROW = Texts((OPENIB_CONF,), lines="RUN_FW_UPDATER_ONBOOT")
ROWS = (
    UPDATER_ROW,
    Texts((RECORD, _LOADED_VERSION, *_PIN_FILES)),
    Entries((f"{DIRECTORY}/doca-*/repo",)),
    _PACKAGES,
)


class Facts(NamedTuple):
    """`record` is None if its file cannot be used. `packages` has the installed key packages, if TOPIC was asked for.

    `pinned`: the record's pin files are in place. `unpacked` names the stacks whose offline repository is on the host.
    """

    record: Optional[Record] = Record()
    pinned: bool = False
    packages: Optional[Dict[str, str]] = None
    unpacked: List[str] = []  # noqa: RUF012
    loaded_version: Optional[str] = None
    updates_firmware_at_boot: bool = False


def read(evidence: Evidence) -> Facts:
    record, listing = parse_record(evidence.texts.get(RECORD)), evidence.output(_PACKAGES.name)
    pin_files = record.pin_files if record else {}
    return Facts(
        record=record,
        pinned=bool(pin_files) and all(evidence.texts.get(path) == text for path, text in pin_files.items()),
        packages=dict(re.findall(r"(?m)^(\S+) (\S+) installed$", listing.stdout)) if listing and listing.ok else None,
        unpacked=[name for name in evidence.children(DIRECTORY) if evidence.exists(f"{DIRECTORY}/{name}/repo")],
        loaded_version=evidence.value(_LOADED_VERSION),
        updates_firmware_at_boot=updates_firmware_at_boot(evidence),
    )


def updates_firmware_at_boot(evidence: Evidence) -> bool:
    """openibd reads its file with the shell, so the last setting counts."""
    setting = r"""(?m)^[ \t]*(?:export +)?RUN_FW_UPDATER_ONBOOT=["']?(\w*)"""
    return re.findall(setting, evidence.texts.get(OPENIB_CONF, ""))[-1:] == ["yes"]


STACK_FACTS = FactReader("driver_stack", Facts, ROWS, lambda evidence, _: read(evidence))
