"""Keeps a host on the stack that it has, and NVIDIA's firmware updater from running at boot."""

import os
import re
import stat
from typing import Dict, Iterable, Mapping

from ...base.files import FileChange, read_text
from ...base.operations import REMOVE, Change
from ...base.outcome import Outcome
from .facts import OPENIB_CONF
from .sources import Source
from .tools.base import Versions

_UPDATER_OFF = "RUN_FW_UPDATER_ONBOOT=no\n"


def pin_files(source: Source, packages: Versions) -> Dict[str, str]:
    """The files for a host that has these of the source's packages. The distribution's stack needs none."""
    definition = source.vendor_files.get(source.tool.OWN_FILE)
    return source.tool.pin_files(definition, packages, source.offered) if definition else {}


def write(files: Mapping[str, str], earlier: Iterable[str], vendor_files: Iterable[str], outcome: Outcome) -> None:
    """Replaces Linkup's `earlier` files, and turns off the host's other repositories of NVIDIA's stack."""
    ours = sorted({*files, *earlier, *(path for path in vendor_files if "linkup-doca" in path)})
    for change in (FileChange(path, read_text(path), files.get(path)) for path in ours):
        if change.before != change.after:
            outcome.change_file(change)
    for path in sorted(set(vendor_files) - set(ours)):
        os.rename(path, f"{path}.disabled")
        outcome.changed(Change(REMOVE, path, f"turn off {path}, and keep it as {path}.disabled"))


def turn_updater_off(outcome: Outcome) -> None:
    before = read_text(OPENIB_CONF)
    if before is None:
        return
    after, count = re.subn(r"(?m)^[ \t]*(export +)?RUN_FW_UPDATER_ONBOOT=.*\n?", _UPDATER_OFF, before)
    if not count:
        after = f"{before.rstrip()}\n{_UPDATER_OFF}"
    if after != before:
        outcome.change_file(FileChange(OPENIB_CONF, before, after), stat.S_IMODE(os.stat(OPENIB_CONF).st_mode))
