"""Takes GUIDs, PCI addresses, versions and modes in any unambiguous spelling, and gives the one that Linkup uses."""

import re
from typing import Tuple

from .finding import InvalidValue

MODES = {"ib": "ib", "infiniband": "ib", "eth": "eth", "ethernet": "eth", "roce": "eth", "auto": "auto", "vpi": "auto"}
LINK_LAYERS = {"ib": "InfiniBand", "eth": "Ethernet"}

_GUID = re.compile(r"(?:0x)?([0-9a-f]{16})|0x([0-9a-f]{13,15})")
_PCI = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[01][0-9a-f]\.[0-7])")
_VERSION = re.compile(r"v?([0-9]{1,5})[._]([0-9]{1,5})[._]([0-9]{1,5})")
_PSID = re.compile(r"[A-Z0-9][A-Z0-9_.-]{0,15}")


def quoted_text(value: object, what: str, example: str) -> str:
    """The value as text, unless YAML or INI has already turned it into something else."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, (int, float)):
        raise InvalidValue(f'{what} was read as {value!r}; put it in quotes, as in "{example}"')
    raise InvalidValue(f'{value!r} is not {what}; write one as "{example}"')


def parse_guid(value: object) -> str:
    example = "0x0002c90300000011"
    # An unquoted 0x... arrives as its number, and is safe to take. Without 0x, digits alone arrive below 2^48 (read
    # as octal or base 60) or as 16 decimal digits, and what was typed is lost.
    if isinstance(value, int) and 2**48 <= value < 2**64 and len(str(value)) != 16:
        value = f"{value:#018x}"
    text = quoted_text(value, "a GUID", example)
    match = _GUID.fullmatch(re.sub("[:-]", "", text.lower()))
    number = int(match.group(1) or match.group(2), 16) if match else 0
    if not 0 < number < 2**64 - 1:
        raise InvalidValue(f'{text!r} is not a GUID; write the 16 hex digits that ibstat shows, as in "{example}"')
    return f"{number:#018x}"


def parse_pci(value: object) -> str:
    example = "0000:41:00.0"
    text = quoted_text(value, "a PCI address", example)
    match = _PCI.fullmatch(text.lower())
    if not match:
        raise InvalidValue(f'{text!r} is not a PCI address; write it as lspci -D does, as in "{example}"')
    return f"{int(match.group(1) or '0', 16):04x}:{match.group(2)}"


def parse_psid(value: object) -> str:
    example = "MT_0000000223"
    text = quoted_text(value, "a PSID", example)
    if not _PSID.fullmatch(text.upper()):
        raise InvalidValue(f'{text!r} is not a PSID; write the board id that ibv_devinfo shows, as in "{example}"')
    return text.upper()


def parse_version(value: object) -> Tuple[int, int, int]:
    """As numbers, since tools pad the last part: 40.50.0426 is 40.50.426."""
    example = "20.39.1002"
    text = quoted_text(value, "a firmware version", example)
    match = _VERSION.fullmatch(text.lower())
    if not match:
        raise InvalidValue(f'{text!r} is not a firmware version; write all three numbers, as in "{example}"')
    return int(match.group(1)), int(match.group(2)), int(match.group(3))


def parse_mode(value: object) -> str:
    mode = MODES.get(str(value).strip().lower())
    if mode is None:
        raise InvalidValue(f"{value!r} is not a port mode; write ib, eth or auto")
    return mode
