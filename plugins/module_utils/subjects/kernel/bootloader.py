"""Says which of the installed kernels GRUB will boot next."""

import posixpath
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence

from ...devices.system import System
from ...evidence.evidence import Evidence
from ...evidence.rows import Entries, Texts
from .installed import version_order

_ON_DISK = ("/boot/grub", "/boot/grub2")
_VENDORS = "/boot/efi/EFI"
_DIRECTORIES = (*_ON_DISK, f"{_VENDORS}/*")
# Any other distribution names its directory there after its ID.
_VENDOR_OF = {"rhel": "redhat", "ol": "redhat", "scientific": "redhat"}
_BOOTED_BY_UEFI = "/sys/firmware/efi"
_LOADER_ENTRIES = "/boot/loader/entries"

ROWS = (
    Texts(
        tuple(f"{directory}/grub.cfg" for directory in _DIRECTORIES),
        lines="^[ \t]*(set default=|menuentry |submenu |linux(16|efi)?[ \t]|blscfg|})",
    ),
    Texts(tuple(f"{directory}/grubenv" for directory in _DIRECTORIES), lines="^(saved|next)_entry="),
    Texts((f"{_LOADER_ENTRIES}/*.conf",), lines="^(title|linux)[ \t]"),
    Entries((_BOOTED_BY_UEFI,)),
)


class _Entry(NamedTuple):
    """A submenu has entries, and any other entry at most one image."""

    names: List[str]
    images: List[str]
    entries: List["_Entry"]


def chosen_release(evidence: Evidence, system: System, releases: Sequence[str]) -> Optional[str]:
    """None where there is no GRUB, or its choice is none of these."""
    for directory in _likeliest_directories(evidence, system):
        script = evidence.texts.get(f"{directory}/grub.cfg", "")
        menu = _menu(iter(script.splitlines()), evidence).entries
        if menu:
            image = _image(menu, _choice(script, evidence.texts.get(f"{directory}/grubenv", "")).split(">"))
            return max((release for release in releases if release in image), key=len, default=None)
    return None


def _likeliest_directories(evidence: Evidence, system: System) -> List[str]:
    """A cloud image has a script for each kind of firmware, and a converted host still has its old vendor's."""
    distribution = system.distribution or ""
    own = [f"{_VENDORS}/{_VENDOR_OF.get(distribution, distribution)}"] if evidence.exists(_BOOTED_BY_UEFI) else []
    return [*own, *_ON_DISK, *(f"{_VENDORS}/{vendor}" for vendor in evidence.children(_VENDORS))]


def _choice(script: str, environment: str) -> str:
    """The header sets the default in two branches: to next_entry if there is one, and else to the lasting choice.

    A later `set default` counts only if it is not indented, and so stands in no branch. EL's `set default=1` is in
    one that only OSTree systems take, after failed boots.
    """
    saved: Dict[str, str] = dict(re.findall(r"^(\w+)=(.*)$", environment, re.MULTILINE))
    choice, in_header = "0", False
    for indent, value in re.findall(r"^([ \t]*)set default=(.*?)\s*$", script, re.MULTILINE):
        lasting = saved.get("saved_entry", "0") if "saved_entry" in value else value.strip("\"'")
        if in_header:
            choice = saved.get("next_entry") or lasting
        elif not indent:
            choice = lasting
        in_header = "next_entry" in value
    return choice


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
    entries = (
        _Entry(
            [posixpath.basename(path)[: -len(".conf")], *re.findall(r"^title\s+(.*\S)", files[path], re.MULTILINE)],
            re.findall(r"^linux\s+(\S+)", files[path], re.MULTILINE),
            [],
        )
        for path in sorted(files, key=version_order, reverse=True)
    )
    return [entry for entry in entries if entry.images]


def _image(menu: Sequence[_Entry], steps: Sequence[str]) -> str:
    """GRUB takes a number, an id or a title at each level, and the first entry when nothing matches."""
    step = steps[0] if steps else "0"
    entry = next((each for place, each in enumerate(menu) if step == str(place) or step in each.names), menu[0])
    return _image(entry.entries, steps[1:]) if entry.entries else "".join(entry.images[:1])
