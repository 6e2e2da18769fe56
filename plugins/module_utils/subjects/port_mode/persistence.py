"""Writes the text of the file that sets mlx4 port types at boot."""

import re
from typing import Dict, List, Mapping, Optional

from ...base.files import MANAGED, FileChange
from ...maintenance.mlx4_files import MODPROBE_FILE, RED_HAT_SCRIPT, VENDOR_FILE, Mlx4File

_PARAMETER = {"ib": "1", "eth": "2"}


class CannotPersist(Exception):
    """The message says why."""


def file_change(file: Mlx4File, wanted: Mapping[str, List[str]], others: List[str]) -> Optional[FileChange]:
    """`wanted` has the type of every port of each card to keep, and `others` names the remaining mlx4 cards."""
    path, before = file
    if path == MODPROBE_FILE:
        after = _modprobe_text(wanted, others)
    elif path == VENDOR_FILE:
        lines = {pci: f"/sbin/connectx_port_config -d {pci} -c {','.join(types)}" for pci, types in wanted.items()}
        after = _with_lines(before, lines)
    elif any(types[0] == "eth" and types[-1] != "eth" for types in wanted.values()):
        raise CannotPersist(f"{RED_HAT_SCRIPT} refuses Ethernet on port 1 unless port 2 has it too")
    else:
        after = _with_lines(before, {pci: f"{pci} {' '.join(types)}" for pci, types in wanted.items()})
    return None if after == before else FileChange(path, before, after)


def _modprobe_text(wanted: Mapping[str, List[str]], others: List[str]) -> Optional[str]:
    types = max(wanted.values(), key=len)
    if all(set(each) == {"auto"} for each in wanted.values()):
        return None
    if others or any(each != types[: len(each)] for each in wanted.values()):
        raise CannotPersist("port_type_array sets all mlx4 cards alike, and rdma_ports does not")
    if "auto" in types:
        raise CannotPersist("port_type_array cannot leave one port to sense its type")
    return f"{MANAGED}\noptions mlx4_core port_type_array={_PARAMETER[types[0]]},{_PARAMETER[types[-1]]}\n"


def _with_lines(text: Optional[str], lines: Dict[str, str]) -> str:
    """The admin's file, with one line for each of these cards in place of those that it had."""
    missing, kept = dict(lines), []
    for line in (text or "").splitlines():
        words = line.partition("#")[0].lower().split()
        pci = next((pci for pci in lines if pci in words or re.sub("^0000:", "", pci) in words), None)
        if pci is None:
            kept.append(line)
        elif pci in missing:
            kept.append(missing.pop(pci))
    return "\n".join([*kept, *missing.values()]) + "\n"
