"""Parses the options that the modules for cards share with their variables, in any unambiguous spelling."""

from typing import Callable, Dict, Mapping, TypeVar

from ..base.finding import InvalidValue
from ..base.identifiers import parse_psid, parse_version

Parsed = TypeVar("Parsed")

MANUAL = "manual"
RESET = "reset"
REBOOT = "reboot"


def parse_choice(value: object, *choices: str) -> str:
    word = str(value).strip().lower()
    if word not in choices:
        raise InvalidValue(f"{value!r} is not a choice; write {', '.join(choices[:-1])} or {choices[-1]}")
    return word


def parse_permission(value: object) -> str:
    return parse_choice(value, "refuse", "allow")


def parse_activation(value: object) -> str:
    return parse_choice(value, MANUAL, RESET, REBOOT)


def parse_versions(value: object) -> Dict[str, str]:
    return _by_psid(value, lambda each: ".".join(map(str, parse_version(each))), 'MT_0000000223: "20.39.1002"')


def parse_psid_change(value: object) -> Dict[str, str]:
    changes = _by_psid(value, parse_psid, "DEL2420110034: MT_2420110034")
    both = changes.keys() & set(changes.values())
    if both:
        raise InvalidValue(f"{min(both)} is both changed and changed to, so each run would burn again; keep one")
    return changes


def _by_psid(value: object, parse: Callable[[object], str], example: str) -> Dict[str, str]:
    if not isinstance(value, Mapping):
        raise InvalidValue(f"{value!r} is not a mapping by PSID; write one as {{{example}}}")
    parsed = {parse_psid(psid): parse(each) for psid, each in value.items()}
    if len(parsed) < len(value):
        raise InvalidValue("a PSID is given twice; keep one")
    return parsed


def read_option(options: Mapping[str, object], name: str, parse: Callable[[object], Parsed]) -> Parsed:
    try:
        return parse(options[name])
    except InvalidValue as error:
        raise InvalidValue(f"{name}: {error}") from None
