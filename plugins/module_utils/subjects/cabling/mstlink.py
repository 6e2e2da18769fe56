"""Asks mstlink about a port's cable and signal, and reads its answer. None of its options here changes the link."""

import json
import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ...base.commands import find_program, run
from ...evidence.rows import FUNCTION, Command
from ...evidence.scopes import PCI

CABLE_TOPIC = "cable"
OUTPUT = "mstlink"

_PROGRAMS = ("mstlink", "mlxlink")
_OPTIONS = ("-m", "-c", "--json")
_SECONDS = 20
# mstlink's way to write that there was no error.
_NO_ERRORS = 1e-200

ROWS = (
    # A virtual function has no cable, and an mlx4 card does not have the registers.
    Command(
        "cable-driver",
        ("sh",),
        ("-c", '[ -e "$0/physfn" ] || readlink "$0/driver"', f"{PCI}/{{pci}}"),
        each=FUNCTION,
        topic=CABLE_TOPIC,
    ),
    Command(OUTPUT, _PROGRAMS, ("-d", "{pci}", *_OPTIONS), FUNCTION, CABLE_TOPIC, timeout=_SECONDS, needs="mlx5_core"),
)


class Power(NamedTuple):
    """Optical power in dBm for each lane, and the module's own limits."""

    lanes: List[float]
    low: float
    high: float


class Cable(NamedTuple):
    """What mstlink does not know is None. `advice` is None if it sees no fault. `effective_ber` is after FEC."""

    advice: Optional[str] = None
    vendor: Optional[str] = None
    part: Optional[str] = None
    serial: Optional[str] = None
    length_m: Optional[float] = None
    temperature_c: Optional[float] = None
    rx_power_dbm: Optional[Power] = None
    tx_power_dbm: Optional[Power] = None
    raw_ber: Optional[float] = None
    effective_ber: Optional[float] = None


def read_live(functions: Sequence[str]) -> Dict[str, Cable]:
    program = find_program(*_PROGRAMS)
    outputs = {pci: run([program, "-d", pci, *_OPTIONS], timeout=_SECONDS) for pci in functions} if program else {}
    cables = ((pci, parse_cable(output.stdout)) for pci, output in outputs.items())
    return {pci: cable for pci, cable in cables if cable}


def parse_cable(text: str) -> Optional[Cable]:
    """The exit status does not matter: if the card refuses one section, mstlink fails and still prints the others."""
    try:
        sections = json.loads(text[text.index("{") :])["result"]["output"]
        values = {key: value for section in sections.values() for key, value in section.items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None

    def field(key: str) -> Optional[str]:
        return _text(values.get(key))

    cable = Cable(
        advice=None if field("Status Opcode") == "0" else field("Recommendation"),
        vendor=field("Vendor Name"),
        part=field("Vendor Part Number"),
        serial=field("Vendor Serial Number"),
        length_m=_number(field("Transfer Distance [m]")) or None,
        temperature_c=_number(field("Temperature [C]")),
        rx_power_dbm=_power(field("Rx Power Current [dBm]")),
        tx_power_dbm=_power(field("Tx Power Current [dBm]")),
        raw_ber=_error_rate(field("Raw Physical BER")),
        effective_ber=_error_rate(field("Effective Physical BER")),
    )
    return None if cable == Cable() else cable


def _text(value: Any) -> Optional[str]:
    return value.strip()[:200] if isinstance(value, str) and value.strip() not in ("", "N/A") else None


def _number(text: Optional[str]) -> Optional[float]:
    match = re.match(r"-?[0-9]{1,9}(?:\.[0-9]+)?(?:[Ee]-[0-9]{1,3})?", text or "")
    return float(match.group()) if match else None


def _error_rate(text: Optional[str]) -> Optional[float]:
    rate = _number(text)
    return 0.0 if rate is not None and rate < _NO_ERRORS else rate


def _power(text: Optional[str]) -> Optional[Power]:
    """From the form -1,-1,-15,-1 [-13..4]."""
    match = re.fullmatch(r"(\S+) *\[(\S+)\.\.(\S+)\]", text or "")
    parts = [*match.group(1).split(","), *match.group(2, 3)] if match else []
    numbers = [number for number in map(_number, parts) if number is not None]
    return Power(numbers[:-2], numbers[-2], numbers[-1]) if parts and len(numbers) == len(parts) else None
