"""Finds the ACS control register in the configuration space of a PCI function."""

from typing import Callable, Optional

Read = Callable[[int, int], bytes]

_ACS = 0x000D
_EXTENDED = 0x100
_CONTROL = 6
# So many of the smallest capability fit, which ends a list that loops.
_MOST_CAPABILITIES = 480


def find_acs_control(read: Read) -> Optional[int]:
    """The register's offset, or None if the function has no ACS. `read` takes an offset and a length."""
    offset = _EXTENDED
    for _ in range(_MOST_CAPABILITIES):
        start = read(offset, 8)
        if offset < _EXTENDED or len(start) < 8:
            break
        header = int.from_bytes(start[:4], "little")
        if header & 0xFFFF == _ACS:
            return offset + _CONTROL
        offset = header >> 20 & 0xFFC
    return None


def acs_text(read: Read) -> str:
    """The register as a line of text. It is 0 without ACS, and empty without root, who alone may read that far."""
    if not read(_EXTENDED - 1, 1):
        return ""
    offset = find_acs_control(read)
    return "{:#06x}\n".format(0 if offset is None else int.from_bytes(read(offset, 2), "little"))
