"""Keeps Linkup's block in the files of NCCL and UCX, and leaves the site's own lines as they are."""

import re
from typing import Dict, List, Mapping, NamedTuple, Optional

from ...base.files import FileChange
from .facts import NCCL_FILE, UCX_FILE

_BEGIN = "# BEGIN Linkup (linkup.rdma). This block is written again at each boot."
_END = "# END Linkup"
_BLOCK = re.compile(r"^# BEGIN Linkup\b.*\n(?:(?!# BEGIN Linkup\b).*\n)*?# END Linkup\b.*\n?", re.MULTILINE)


class Library(NamedTuple):
    """The block goes where it wins over other lines. A line is cut after `longest_line` characters."""

    path: str
    prefix: str
    first_wins: bool
    longest_line: int
    heading: str = ""


NCCL = Library(NCCL_FILE, "NCCL_", first_wins=True, longest_line=1023)
# UCX's own file ends in a section for one kind of machine. Without a heading, the block would be a part of that.
UCX = Library(UCX_FILE, "UCX_", first_wins=False, longest_line=197, heading="[Linkup]\n")
LIBRARIES = (NCCL, UCX)


def effective(library: Library, text: Optional[str]) -> Dict[str, str]:
    """The values that the library takes from this text."""
    pairs = re.findall(r"^(\w+)[ \t]*=[ \t]*(.*?)\s*$", text or "", re.MULTILINE)
    return dict(pairs[::-1] if library.first_wins else pairs)


def fitted(library: Library, variables: Mapping[str, str]) -> Dict[str, str]:
    """The library's own variables. A list that is too long for a line loses whole items from its end."""
    own = {}
    for name, value in variables.items():
        room = library.longest_line - len(name) - 1
        if name.startswith(library.prefix):
            own[name] = value if len(value) <= room else value[: room + 1].rpartition(",")[0]
    return own


def without_block(text: Optional[str]) -> str:
    return _BLOCK.sub("", text or "")


def file_changes(files: Mapping[str, Optional[str]], variables: Mapping[str, str]) -> List[FileChange]:
    """With no variables, the blocks are removed, and so is a file that held nothing else."""
    changes = (
        FileChange(library.path, files[library.path], _with_block(library, files[library.path], variables))
        for library in LIBRARIES
        if library.path in files
    )
    return [change for change in changes if change.before != change.after]


def _with_block(library: Library, text: Optional[str], variables: Mapping[str, str]) -> Optional[str]:
    others = without_block(text)
    if not variables:
        return text if others == (text or "") else others or None
    lines = "".join(f"{name}={value}\n" for name, value in fitted(library, variables).items())
    block = f"{_BEGIN}\n{library.heading}{lines}{_END}\n"
    if library.first_wins:
        return block + others
    return others + ("\n" if others and not others.endswith("\n") else "") + block
