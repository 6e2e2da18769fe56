"""Reads what mstconfig and MFT's mlxconfig print, which is the same."""

import re
from typing import Dict, List, NamedTuple, Optional

from ..base.commands import Output

PROGRAMS = ("mstconfig", "mlxconfig")
NUMBERS = {"ib": "1", "eth": "2", "auto": "3"}

# Prints all settings of the card $1. A plain query shows neither the elements of arrays, nor the settings of the card's
# other PCI functions. It holds no brace, since it is the argument of a row.
QUERY_ALL = r"""
tool=$(command -v mstconfig || command -v mlxconfig) || exit 127
table=$("$tool" -d "$1" -e query 2>&1); status=$?
printf '%s\n' "$table"
case $table in *Configurations:*) ;; *) exit $status;; esac
devices=/sys/bus/pci/devices
for other in "$devices/$(printf %s "$1" | sed 's/0$//')"[1-7]; do
  if [ ! -e "$other/physfn" ] && [ "$(cat "$other/device" 2>/dev/null)" = "$(cat "$devices/$1/device")" ]; then
    printf 'Function %s\n' "$(printf %s "$other" | sed 's/.*[.]//')"
    "$tool" -d "$(basename "$other")" -e query 2>&1
  fi
done
set -f
arrays=$(printf '%s\n' "$table" | sed -n 's/^[ *]*\(RO \)* *\([A-Za-z0-9_]*\) *Array\(\[[0-9.]*\]\).*/\2\3/p')
[ -z "$arrays" ] || ( echo Function 0; "$tool" -d "$1" -e query $arrays 2>&1 )
exit $status
"""

# The settings that each PCI function has for itself. The tool's output does not say which they are.
_OF_A_FUNCTION = (
    "BOOT_.*|UEFI_.*|ECPF_.*|.*_EMU_MNG_.*|PF_(NUM_(OF_VF|[PV]F_MSIX|SAT_PF)|SF_BAR_SIZE|TOTAL_SF|DEVICE_ID.*|SD_GROUP)"
    "|PF_VF_BAR2_MODE|ALLOW_RD_COUNTERS|IP_VER|LEGACY_BOOT_PROTOCOL|MKEY_BY_NAME_RANGE|MULTI_PORT_VHCA_EN|PCI_WR_ORDERING"
    "|PORT_OWNER|RENEG_ON_CHANGE|ROCE_CONTROL|SILENT_MODE|TRACER_ENABLE|WOL_MAGIC_EN"
)


class LinkType(NamedTuple):
    """ConnectX-3 does not tell `current`."""

    connector: int
    current: Optional[str]
    next_boot: Optional[str]


class Setting(NamedTuple):
    """The values as printed, such as 8 or True(1). Old firmware tells only the one for the next boot."""

    default: Optional[str]
    current: Optional[str]
    next_boot: str
    read_only: bool = False

    @property
    def is_pending(self) -> bool:
        return self.current is not None and self.current != self.next_boot

    @property
    def is_at_default(self) -> bool:
        return self.default == self.current == self.next_boot


def read_link_types(output: Output) -> Optional[List[LinkType]]:
    """Empty for a card of one protocol, and None if the tool did not say."""
    text = re.split("(?m)^Function [0-7]$", output.stdout)[0]
    rows = read_table(text)
    if rows is None:
        return None
    modes = {int(number): mode for mode, number in NUMBERS.items()}
    found = [
        LinkType(connector, *(modes.get(number_in(row.get(title)) or 0) for title in ("Current", "Next Boot")))
        for connector, row in ((link_type_connector(name), row) for name, row in rows.items())
        if connector
    ]
    # A query can fail on an unrelated setting after it has printed these rows.
    return found if found or (output.ok and "-E-" not in text) else None


def read_settings(output: Output) -> Optional[Dict[str, Setting]]:
    """By name. An element is NAME[2], and a setting of function 1 is NAME@1. None if the tool printed no table."""
    first, *rest = re.split("(?m)^Function ([0-7])$", output.stdout)
    if read_table(first) is None:
        return None
    return {
        on_function(name, int(function)): Setting(row.get("Default"), row.get("Current"), row["Next Boot"], "RO" in row)
        for function, text in (("0", first), *zip(rest[::2], rest[1::2]))
        for name, row in (read_table(text) or {}).items()
        if "Next Boot" in row and (function == "0" or is_per_function(name))
    }


def read_table(text: str) -> Optional[Dict[str, Dict[str, str]]]:
    """The readable cells of a query or a set, by setting and title. A read-only setting also has the title RO."""
    header = re.search("^Configurations:(.*)$", text, re.MULTILINE)
    if header is None:
        return None
    # Titles do not line up with their values, and a row's * does not mean that anything is pending.
    titles, rows = re.findall("Default|Current|Next Boot|New", header.group(1)), {}
    for read_only, name, cells in re.findall(
        r"(?m)^[ \t*]+(RO[ \t]+)?([A-Z][\w\[\]]*)[ \t]+(.*)", text[header.end() :]
    ):
        values = cells.split()
        row = {title: cell for title, cell in zip(titles, values) if number_in(cell) is not None}
        if row and len(values) == len(titles):
            rows[name] = {**row, "RO": "RO"} if read_only else row
    return rows


def number_in(cell: Optional[str]) -> Optional[int]:
    """2, from 2, 0x2 or ETH(2)."""
    match = re.fullmatch(r"(?:[^()]+\()?(0x[0-9a-fA-F]+|[0-9]+)\)?", cell or "")
    return int(match.group(1), 16 if "x" in match.group(1) else 10) if match else None


def label_in(cell: Optional[str]) -> Optional[str]:
    """eth, from ETH(2)."""
    return cell.partition("(")[0].lower() if cell and "(" in cell else None


def link_type_connector(name: str) -> Optional[int]:
    match = re.fullmatch("LINK_TYPE_P([0-9])", name)
    return int(match.group(1)) if match else None


def is_per_function(name: str) -> bool:
    return re.fullmatch(_OF_A_FUNCTION, name) is not None


def on_function(name: str, function: int) -> str:
    return f"{name}@{function}" if function else name
