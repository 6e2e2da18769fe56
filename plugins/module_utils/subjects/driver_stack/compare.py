"""Compares a host's RDMA stack with the wanted one."""

import re
from typing import List, NamedTuple, Optional, Sequence

from ...base.finding import WARNING, WHOLE_HOST, Finding, InvalidValue, Refusal
from ...base.operations import Change
from ...devices import packages
from ...devices.cards import Card
from ...devices.system import EL, System
from ...maintenance.stack_record import DIRECTORY, RECORD, Record
from ..kernel.api import version_order
from .api import PIN, PREPARE, REPLACE
from .facts import KEY_PACKAGE, OPENIB_CONF, Facts

INBOX = "inbox"
# What a host can have, and nobody can ask for.
OTHER_VENDOR_STACK = "another vendor stack"
INCOMPLETE = "an incomplete stack"

NVIDIA_REPOSITORY = "https://linux.mellanox.com/public/repo/doca"


class Wanted(NamedTuple):
    """`doca` is None for the distribution's stack. `key` is a URL."""

    doca: Optional[str] = None
    repository: Optional[str] = None
    key: Optional[str] = None

    @property
    def name(self) -> str:
        return f"doca-{self.doca}" if self.doca else INBOX

    @property
    def origin(self) -> str:
        return " ".join(filter(None, (self.repository or NVIDIA_REPOSITORY, self.key))) if self.doca else ""


class Difference(NamedTuple):
    """At most one of `replace` and `pin` is true. `prepare` is true only with `replace`."""

    present: str
    wanted: str
    kernels: Sequence[str]
    prepare: bool = False
    replace: bool = False
    pin: bool = False

    def preparing(self) -> Change:
        kernels = " and ".join(self.kernels)
        return Change(PREPARE, self.wanted, f"download {self.wanted}, and test its modules for kernel {kernels}")

    def replacing(self) -> Change:
        return Change(REPLACE, self.wanted, f"replace {self.present} with {self.wanted}")

    def pinning(self) -> Change:
        return Change(PIN, self.wanted, f"pin {self.wanted}, and keep its firmware updater from running at boot")


def parse_doca_version(value: object) -> str:
    """3.2.1, from that or from doca-3.2.1."""
    found = re.fullmatch(r"(?:doca(?:-ofed)?[-_ ]?)?v?([0-9]{1,3}(?:\.[0-9]{1,3}){2})", str(value).strip().lower())
    if not found:
        raise InvalidValue(f"{value!r} is not a DOCA version; write all three numbers, as in doca-3.2.1")
    return found.group(1)


def offline_repository(doca: str) -> str:
    """The directory to which the offline package is unpacked."""
    return f"{DIRECTORY}/doca-{doca}/repo"


def compare(system: System, cards: Sequence[Card], kernels: Sequence[str], facts: Facts, wanted: Wanted) -> Difference:
    """`kernels` are those that must have the stack's modules. Raises Refusal for a change that cannot work."""
    record = require_record(facts)
    present = present_stack(system, facts)
    if present == wanted.name:
        is_pinned = facts.pinned and (record.stack, record.origin) == (wanted.name, wanted.origin)
        return Difference(
            present, wanted.name, kernels, pin=present != INBOX and (facts.updates_firmware_at_boot or not is_pinned)
        )
    _require_supported(system, cards, kernels, wanted)
    is_prepared = record.prepared is not None and record.prepared[:3] == (wanted.name, wanted.origin, list(kernels))
    return Difference(present, wanted.name, kernels, prepare=not is_prepared, replace=True)


def present_stack(system: System, facts: Facts) -> str:
    """The stack on disk, which need not be the one that runs."""
    record = facts.record or Record()
    if record.unfinished:
        return INCOMPLETE
    if not system.vendor_stack:
        return INBOX
    profile = doca_of((facts.packages or {}).get("doca-ofed", ""))
    if record.packages and profile in (None, record.stack):
        return record.stack if _is_whole(record, facts) else INCOMPLETE
    return profile or OTHER_VENDOR_STACK


def doca_of(package_version: str) -> Optional[str]:
    """The name of the stack to which this version of the package doca-ofed belongs."""
    found = re.match(r"(?:[0-9]+:)?([0-9]+\.[0-9]+\.[0-9]+)", package_version)
    return f"doca-{found.group(1)}" if found else None


def awaits_reboot(system: System, facts: Facts) -> bool:
    """Whether Linkup has changed the stack since the host booted."""
    record = facts.record or Record()
    return record.changed_in_boot is not None and record.changed_in_boot == system.boot_id and not record.unfinished


def updater_at_boot() -> Finding:
    seen, fix = f"{OPENIB_CONF} has RUN_FW_UPDATER_ONBOOT=yes", "set it to no, or set rdma_driver and provision"
    return Finding("firmware-updater-enabled", WHOLE_HOST, seen, "firmware only through canaries", fix, WARNING)


def require_record(facts: Facts) -> Record:
    if facts.record is None:
        seen = f"{RECORD} is damaged, or was written by a newer Linkup"
        fix = "use the release that wrote it, or delete it if no change of the stack is under way"
        raise Refusal(Finding("driver-stack-unknown", WHOLE_HOST, seen, "a record that Linkup can read", fix))
    return facts.record


def _is_whole(record: Record, facts: Facts) -> bool:
    # The survey leaves out an rpm's epoch.
    return facts.packages is None or all(
        facts.packages.get(name) in (version, version.partition(":")[2])
        for name, version in record.packages.items()
        if re.fullmatch(KEY_PACKAGE, name)
    )


def _require_supported(system: System, cards: Sequence[Card], kernels: Sequence[str], wanted: Wanted) -> None:
    packages.require_supported(system)
    if system.family == EL and system.major_version == 7:
        seen = f"Linkup changes the RDMA stack only with dnf, which {system.name} does not have"
        raise Refusal(Finding("os-unsupported", WHOLE_HOST, seen, "EL 8 or later", "remove rdma_driver for this host"))
    if not kernels:
        seen = "there is no kernel on this host's own disk, so a new stack would not outlive the reboot"
        fix = "set rdma_driver when you build the image, after its kernel is installed"
        raise Refusal(Finding("driver-change-refused", WHOLE_HOST, seen, "a kernel in /boot", fix))
    for card in _dropped(cards, wanted.doca) if wanted.doca else ():
        seen, fix = f"{wanted.name} has no driver for the {card.model}", "set rdma_driver: inbox for this host"
        raise Refusal(Finding("stack-unsupported", card.pci or WHOLE_HOST, seen, "a stack that drives each card", fix))


def _dropped(cards: Sequence[Card], doca: str) -> List[Card]:
    models = ["Connect-IB", *(["ConnectX-4"] if version_order(doca) >= version_order("2.10") else [])]
    return [card for card in cards if card.family != "mlx5" or card.model in models]
