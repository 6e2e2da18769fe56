"""Says which of the installed kernels GRUB will boot next."""

import posixpath
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from ..survey.evidence import Evidence
from ..survey.rows import Texts
from .evidence import version_order

_FOLDERS = ("/boot/grub", "/boot/grub2", "/boot/efi/EFI/redhat", "/boot/efi/EFI/centos")
_LOADER_ENTRIES = "/boot/loader/entries"

ROWS = (
    Texts(
        tuple(f"{folder}/grub.cfg" for folder in _FOLDERS),
        lines="^[ \t]*(set default=|menuentry |submenu |linux(16|efi)?[ \t]|blscfg|})",
    ),
    Texts(tuple(f"{folder}/grubenv" for folder in _FOLDERS), lines="^(saved|next)_entry="),
    Texts((f"{_LOADER_ENTRIES}/*.conf",), lines="^(title|linux)[ \t]"),
)


class _Entry(NamedTuple):
    """A submenu has entries, and any other entry at most one image."""

    names: List[str]
    images: List[str]
    entries: List["_Entry"]


def chosen_release(evidence: Evidence, releases: Sequence[str]) -> Optional[str]:
    """None where there is no GRUB, or its choice is none of these."""
    for folder in _FOLDERS:
        script = evidence.texts.get(f"{folder}/grub.cfg", "")
        menu = _menu(iter(script.splitlines()), evidence).entries
        if menu:
            image = _image(menu, _choice(script, evidence.texts.get(f"{folder}/grubenv", "")).split(">"))
            return max((release for release in releases if release in image), key=len, default=None)
    return None


def _choice(script: str, environment: str) -> str:
    saved: Dict[str, str] = dict(re.findall(r"^(\w+)=(.*)$", environment, re.MULTILINE))
    # grub-mkconfig's header sets the default twice: to next_entry if there is one, and else to the lasting choice.
    defaults = [value.strip("\"'") for value in re.findall(r"^\s*set default=(.*?)\s*$", script, re.MULTILINE)]
    lasting = next((value for value in reversed(defaults) if "next_entry" not in value), "0")
    return saved.get("next_entry") or (saved.get("saved_entry", "0") if "saved_entry" in lasting else lasting)


def _menu(lines: Iterator[str], evidence: Evidence, names: Sequence[str] = (), depth: int = 0) -> _Entry:
    """Reads up to the brace that closes this entry. At the top, a brace closes one of the script's functions."""
    entry = _Entry(list(names), [], [])
    for line in lines:
        keyword, *words = line.split() or [""]
        if keyword in ("menuentry", "submenu") and depth < 8:
            titles = [single or double for single, double in re.findall(r"'([^']*)'|\"([^\"]*)\"", line)]
            entry.entries.append(_menu(lines, evidence, titles, depth + 1))
        elif keyword == "blscfg":
            entry.entries.extend(_loader_entries(evidence))
        elif keyword.startswith("linux"):
            entry.images.extend(words[:1])
        elif keyword.startswith("}") and depth:
            break
    return entry


def _loader_entries(evidence: Evidence) -> List[_Entry]:
    """EL 8 and later keep an entry in a file, and list them newest first."""
    files = evidence.texts_in(_LOADER_ENTRIES)
    return [
        _Entry(
            [posixpath.basename(path)[: -len(".conf")], *re.findall(r"^title\s+(.*\S)", files[path], re.MULTILINE)],
            re.findall(r"^linux\s+(\S+)", files[path], re.MULTILINE),
            [],
        )
        for path in sorted(files, key=version_order, reverse=True)
    ]


def _image(menu: Sequence[_Entry], steps: Sequence[str]) -> str:
    """GRUB takes a number, an id or a title at each level, and the first entry when nothing matches."""
    step = steps[0] if steps else "0"
    entry = next((each for place, each in enumerate(menu) if step == str(place) or step in each.names), menu[0])
    return _image(entry.entries, steps[1:]) if entry.entries else "".join(entry.images[:1])
