"""Saves what the slow firmware tools answered, so that a converged host need not run them again.

The answers hold until a boot, a reset, a driver reload, a new tool or any work of Linkup on a card.
"""

import contextlib
import glob
import json
import os
import re
from typing import Any, Collection, Dict, List, Optional, Sequence

from ..base.commands import Output, find_program
from ..base.files import STATE_DIRECTORY, read_text, replace_file
from .evidence import Evidence
from .live import collect
from .rows import FLASH, Command, Row
from .scopes import DEVICES, PCI

PATH = "/run/linkup/card-answers.json"

_TOOLS = ("mstflint", "flint", "mstconfig", "mlxconfig")
_TEXTS = (
    "/proc/sys/kernel/random/boot_id",
    *(f"{DEVICES}/*/{name}" for name in ("fw_ver", "board_id", "node_guid", "ports/*/link_layer")),
)
# The kernel makes these anew, under another inode number, whenever the driver is bound to the card.
_DEVICES = f"{PCI}/*/infiniband/*"
_JOURNALS = f"{STATE_DIRECTORY}/firmware/*.json"
# Staged firmware, or a setting whose last two values differ. Somebody may be about to withdraw or load it.
_PENDING = r"(?m)^FW Version\(Running\)|^\*.*\s(\S+) +(?!\1 *$)\S+ *$"


def collect_saving(rows: Sequence[Row], topics: Collection[str], reuse: bool) -> Evidence:
    """Without `reuse` the tools are run, and any answers that are saved are brought up to date."""
    slow = [row for row in rows if isinstance(row, Command) and row.each == FLASH and row.topic in topics]
    stamp, saved = _stamp(slow), _load()
    if reuse and saved and saved["stamp"] == stamp:
        evidence = collect([row for row in rows if row not in slow], topics)
        evidence.outputs.update({key: Output(*output) for key, output in saved["outputs"].items()})
        return evidence
    evidence = collect(rows, topics)
    names = {row.name for row in slow}
    answers = {key: output for key, output in evidence.outputs.items() if key.partition(" ")[0] in names}
    # A host without root, or with a read-only /run, only goes without.
    with contextlib.suppress(OSError):
        if (reuse or saved) and _are_lasting(answers, evidence):
            replace_file(PATH, json.dumps({"stamp": stamp, "outputs": answers}), 0o600)
        else:
            forget()
    return evidence


def forget() -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(PATH)


def is_pending(printed: str) -> bool:
    return re.search(_PENDING, printed) is not None


def _are_lasting(answers: Dict[str, Output], evidence: Evidence) -> bool:
    """Not an error, an update that is under way, or anything pending."""
    updates = [key.partition(" ")[2] for key in answers if key.partition(" ")[0] == "update"]
    others = [output for key, output in answers.items() if key.partition(" ")[0] != "update"]
    is_idle = all(evidence.output("flint", pci) for pci in updates)
    return is_idle and all(output.ok and not is_pending(output.stdout) for output in others)


def _stamp(commands: Sequence[Command]) -> List[Any]:
    def matching(*patterns: str) -> List[str]:
        return sorted(path for pattern in patterns for path in glob.glob(pattern))

    files = [*filter(None, map(find_program, _TOOLS)), *matching(_JOURNALS)]
    stamp: List[Any] = [[command.name, *command.arguments] for command in commands]
    try:
        stamp += [[path, read_text(path)] for path in matching(*_TEXTS)]
        stamp += [[path, os.stat(path).st_ino] for path in matching(_DEVICES)]
        stamp += [[path, os.stat(path).st_ino, os.stat(path).st_mtime] for path in files]
    except OSError:
        # A device has just gone. No saved stamp is like this one.
        stamp.append(os.urandom(8).hex())
    return stamp + matching(f"{PCI}/*")


def _load() -> Optional[Dict[str, Any]]:
    try:
        return dict(json.loads(read_text(PATH) or ""))
    except (OSError, ValueError):
        return None
