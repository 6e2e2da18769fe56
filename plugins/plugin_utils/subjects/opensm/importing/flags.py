"""Reads a rule's flags as opensm does: on any prefix of their names, and with codes for MTU and rate."""

from collections.abc import Mapping
from dataclasses import dataclass

from .....module_utils.subjects.opensm import codes
from .....module_utils.subjects.opensm.options import number
from .syntax import Token
from .warnings import ParserWarnings

# In the order in which opensm tries them.
_FLAGS = ("mtu", "rate", "scope", "Q_Key", "TClass", "sl", "FlowLabel", "ipoib", "defmember")
_USUAL_VALUES = {"scope": 2, "Q_Key": 0x0B1B, "TClass": 0, "FlowLabel": 0}


@dataclass
class Flags:
    ipoib: bool = False
    mtu: float = codes.DEFAULT_MTU
    rate: float = codes.DEFAULT_RATE
    sl: int = 0
    index0: bool = False
    kind: str = codes.LIMITED


def read_flags(tokens: list[Token], warnings: ParserWarnings) -> Flags:
    flags = Flags()
    for token in tokens:
        name = next((name for name in _FLAGS if token.name and name.startswith(token.name)), token.name)
        value = number(token.value)
        if name != token.name:
            warnings.warn(token.line, f"{token} is read as {name}")
        if name == "ipoib":
            flags.ipoib = True
        elif name == "indx0":
            flags.index0 = True
        elif name == "defmember" and token.value is not None and (kind := kind_of(token, warnings)):
            flags.kind = kind
        elif name == "mtu" and value is not None:
            flags.mtu = _decode(token, value, dict(codes.MTU_CODES.items()), codes.DEFAULT_MTU, "bytes", warnings)
        elif name == "rate" and value is not None:
            flags.rate = _decode(token, value, codes.RATE_CODES, codes.DEFAULT_RATE, "Gb/s", warnings)
        elif name == "sl" and value is not None and value <= 15:
            flags.sl = value
            if value:
                warnings.warn(token.line, f"{token} is read as 0 unless opensm has the option qos TRUE")
        elif name in _USUAL_VALUES and value is not None:
            if value not in (0, _USUAL_VALUES[name]):
                warnings.not_carried(token.line, f"{token}; the IPoIB group gets opensm's default")
        else:
            warnings.warn(token.line, f"the flag {str(token)!r} is ignored")
    return flags


def kind_of(token: Token, warnings: ParserWarnings) -> str | None:
    """None for a word that opensm does not know."""
    if token.value == "":
        warnings.warn(token.line, f'{token} has nothing after "=", which is read as full')
    return next((kind for kind in (codes.FULL, codes.BOTH, codes.LIMITED) if kind.startswith(token.value or "")), None)


def _decode(
    token: Token, value: int, table: Mapping[float, int], default: float, unit: str, warnings: ParserWarnings
) -> float:
    """opensm keeps one byte, whose seventh bit asks for its own choice, and whose low six bits are the code."""
    meaning = {code: amount for amount, code in table.items()}.get(value & 0x3F)
    if value & 0x40:
        warnings.warn(token.line, f"{token} is not a code, so the IPoIB group gets {default:g} {unit}")
        return default
    if meaning is None:
        meant = value if value in table else default
        warnings.warn(token.line, f"{token} is not a code, so no IPoIB group is made; taken as {meant:g} {unit}")
        return meant
    # 10, 14 and 20 are rates in Gb/s as well as the codes of other rates.
    if value > 0x3F or value in (10, 14, 20):
        warnings.warn(token.line, f"{token} is read as a code, which means {meaning:g} {unit}")
    return meaning
