"""Decides whether udev renames a host's RDMA devices, as from mlx5_0 to ibp65s0."""

import re
from typing import NamedTuple, Optional, Sequence

from ...base.files import MANAGED, FileChange
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.operations import Change
from ...devices.cards import Card
from ...evidence.evidence import Evidence
from ...evidence.rows import Entries, Texts

KEEP, KERNEL, PERSISTENT = "keep", "kernel", "persistent"
CHOICES = (KEEP, KERNEL, PERSISTENT)

_RULE = "udev/rules.d/60-rdma-persistent-naming.rules"
# udev reads a file in /etc in place of the packaged one of the same name.
OVERRIDE = f"/etc/{_RULE}"
_PACKAGED = (f"/usr/lib/{_RULE}", f"/lib/{_RULE}")
_RENAME_PROGRAM = ("/usr/lib/udev/rdma_rename", "/lib/udev/rdma_rename")
_BY_SLOT = f'{MANAGED}\nACTION=="add", SUBSYSTEM=="infiniband", PROGRAM="rdma_rename %k NAME_FALLBACK"\n'
_NO_RULE = f"{MANAGED}\n# No rule, so RDMA devices keep the kernel's names, such as mlx5_0. See rdma_device_names.\n"
_KERNEL_NAME = re.compile(r"(mlx[45]_(bond_)?|mthca|qib|hfi1_)[0-9]+")

ROWS = (Texts((OVERRIDE,)), Texts(_PACKAGED, lines="^[^#]*rdma_rename"), Entries((*_PACKAGED, *_RENAME_PROGRAM)))


class Naming(NamedTuple):
    """`packaged`: rdma-core's rule is installed. `override` is the text of the file that replaces it.

    A distribution may ship no rule, or one that keeps the kernel's names: `packaged_renames` is then false.
    `can_rename`: the program that such a rule runs is installed.
    """

    packaged: bool = False
    override: Optional[str] = None
    packaged_renames: bool = False
    can_rename: bool = False


def read_naming(evidence: Evidence) -> Naming:
    return Naming(
        packaged=any(map(evidence.exists, _PACKAGED)),
        override=evidence.texts.get(OVERRIDE),
        packaged_renames=any(_renames(evidence.texts.get(path, "")) for path in _PACKAGED),
        can_rename=any(map(evidence.exists, _RENAME_PROGRAM)),
    )


def compare(choice: str, naming: Naming, cards: Sequence[Card], installs_rule: bool) -> Optional[FileChange]:
    if naming.override is not None and not naming.override.startswith(MANAGED):
        _refuse_contradiction(choice, naming.override)
        return None
    if choice == KEEP:
        wanted = _keeping_names(naming, cards, installs_rule)
    else:
        wanted = _NO_RULE if choice == KERNEL else _renaming(naming, installs_rule)
    return FileChange(OVERRIDE, naming.override, wanted) if naming.override != wanted else None


def after_new_stack(choice: str, naming: Naming, cards: Sequence[Card]) -> Optional[FileChange]:
    """Another stack's rdma-core may have a rule that renames where the old one had none, or the reverse."""
    devices = [device for card in cards if card.family for device in card.devices]
    if choice == KEEP and naming.override is None and naming.can_rename:
        choice = KEEP if all(map(_KERNEL_NAME.fullmatch, devices)) else PERSISTENT
    return compare(choice, naming, cards, installs_rule=choice == KEEP and naming.packaged and not devices)


def as_change(change: FileChange) -> Change:
    names = "the kernel's names, such as mlx5_0" if change.after == _NO_RULE else "names by slot, such as ibp65s0"
    plain = change.as_change()
    return plain._replace(text=f"{plain.text}: from the next boot, devices have {names}")


def _keeping_names(naming: Naming, cards: Sequence[Card], installs_rule: bool) -> Optional[str]:
    devices = [device for card in cards if card.family for device in card.devices]
    # A rule acts when a device appears, so one that was installed since has yet to rename these.
    has_kernel_names = bool(devices) and all(map(_KERNEL_NAME.fullmatch, devices))
    if naming.override == _BY_SLOT and not has_kernel_names:
        return _BY_SLOT
    masked = installs_rule or (naming.packaged and has_kernel_names) or naming.override is not None
    return _NO_RULE if masked else None


def _renaming(naming: Naming, installs_rule: bool) -> Optional[str]:
    """Linkup's own rule, where the distribution has none that renames."""
    if naming.packaged_renames or installs_rule:
        return None
    if not naming.can_rename:
        seen = "this host's rdma-core has no rdma_rename, so nothing can name the devices by slot"
        fix = "install a newer rdma-core, or remove rdma_device_names"
        raise Refusal(Finding("device-names-conflict", WHOLE_HOST, seen, f"{PERSISTENT} names", fix))
    return _BY_SLOT


def _renames(rules: str) -> bool:
    return re.search(r"^[^#\n]*rdma_rename +\S+ +NAME_(?!KERNEL)", rules, re.MULTILINE) is not None


def _refuse_contradiction(choice: str, text: str) -> None:
    renames = _renames(text)
    if choice != KEEP and renames != (choice == PERSISTENT):
        seen = f"{OVERRIDE}, which Linkup did not write, {'renames' if renames else 'does not rename'} the devices"
        fix = "remove that file, or remove rdma_device_names"
        raise Refusal(Finding("device-names-conflict", WHOLE_HOST, seen, f"{choice} names", fix))
