"""Keeps rdma-core's udev rule from renaming a host's RDMA devices, as from mlx5_0 to ibp65s0."""

import re
from typing import NamedTuple, Optional, Sequence

from ...base.files import MANAGED, FileChange
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.cards import Card
from ...evidence.evidence import Evidence
from ...evidence.rows import Entries, Texts

KEEP, KERNEL, PERSISTENT = "keep", "kernel", "persistent"
CHOICES = (KEEP, KERNEL, PERSISTENT)

_RULE = "udev/rules.d/60-rdma-persistent-naming.rules"
# udev reads a file in /etc in place of the packaged one of the same name.
OVERRIDE = f"/etc/{_RULE}"
_PACKAGED = (f"/usr/lib/{_RULE}", f"/lib/{_RULE}")
_NO_RULE = f"{MANAGED}\n# No rule, so RDMA devices keep the kernel's names, such as mlx5_0. See rdma_device_names.\n"
_KERNEL_NAME = re.compile(r"(mlx[45]_(bond_)?|mthca|qib|hfi1_)[0-9]+")

ROWS = (Texts((OVERRIDE,)), Entries(_PACKAGED))


class Naming(NamedTuple):
    """`packaged`: rdma-core's rule is installed. `override` is the text of the file that replaces it."""

    packaged: bool = False
    override: Optional[str] = None


def read_naming(evidence: Evidence) -> Naming:
    return Naming(any(map(evidence.exists, _PACKAGED)), evidence.texts.get(OVERRIDE))


def compare(choice: str, naming: Naming, cards: Sequence[Card], installs_rule: bool) -> Optional[FileChange]:
    if naming.override is not None and not naming.override.startswith(MANAGED):
        _refuse_contradiction(choice, naming.override)
        return None
    if choice == KEEP:
        devices = [device for card in cards if card.family for device in card.devices]
        # The rule acts when a device appears, so one that was installed since has yet to rename these.
        pending = naming.packaged and bool(devices) and all(map(_KERNEL_NAME.fullmatch, devices))
        masked = installs_rule or pending or naming.override is not None
    else:
        masked = choice == KERNEL
    wanted = _NO_RULE if masked else None
    return FileChange(OVERRIDE, naming.override, wanted) if naming.override != wanted else None


def describe(change: FileChange) -> str:
    names = "the kernel's names, such as mlx5_0" if change.after else "names by slot, such as ibp65s0"
    return f"{'write' if change.after else 'remove'} {OVERRIDE}: from the next boot, devices have {names}"


def _refuse_contradiction(choice: str, text: str) -> None:
    renames = re.search(r"^[^#\n]*rdma_rename +\S+ +NAME_(?!KERNEL)", text, re.MULTILINE) is not None
    if choice != KEEP and renames != (choice == PERSISTENT):
        seen = f"{OVERRIDE}, which Linkup did not write, {'renames' if renames else 'does not rename'} the devices"
        fix = "remove that file, or remove rdma_device_names"
        raise Refusal(Finding("device-names-conflict", WHOLE_HOST, seen, f"{choice} names", fix))
