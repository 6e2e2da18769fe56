"""Loads the known messages of each program from signatures/, and what they prove from meanings.yml.

A pattern is matched against text in which each run of white space, line breaks too, is one space. It must suit both
Python and RE2, so it has no look-around. The words of `_SHORTHANDS` stand for long lists.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ....module_utils.base.finding import ERROR
from ....module_utils.devices.kernel_modules import ANY_MODULE
from .verbs_codes import ERRNO, EVENTS, STATUSES

KERNEL_LOG = "kernel"

_HERE = Path(__file__).parent
_SHORTHANDS = {
    "ERRNO": "|".join(ERRNO.values()),
    "STATUS": "|".join(STATUSES.values()),
    "EVENT": "|".join(EVENTS),
    "MODULE": ANY_MODULE,
}


@dataclass(frozen=True)
class Signature:
    """One message. It `means` an entry of meanings.yml or a case of interpretation.py, or else is only a `clue`.

    It counts only if the text has all the clues that it `needs`, and none of `unless`. In the kernel's log it counts
    `until` a later line matches that pattern.
    """

    key: str
    pattern: str
    examples: Sequence[str]
    means: str = ""
    clue: str = ""
    needs: Sequence[str] = ()
    unless: Sequence[str] = ()
    until: str = ""

    @functools.cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


@dataclass(frozen=True)
class Program:
    """`host` finds the host's name in a message, and `errors` the start of any error, known or not.

    A line that has `harmless` in it proves no fault, whatever else it says.
    """

    program: str
    source: str
    recognised_by: str
    signatures: Sequence[Signature] = field(default_factory=list)
    log: str = ""
    host: str = ""
    errors: str = ""
    harmless: str = ""


@dataclass(frozen=True)
class Meaning:
    code: str
    wanted: str
    fix: str
    severity: str = ERROR
    in_container: str = ""
    remote: bool = False


@functools.cache
def programs() -> Sequence[Program]:
    return [_program(path) for path in sorted(_HERE.glob("signatures/*.yml"))]


@functools.cache
def signatures() -> Mapping[str, Signature]:
    return {signature.key: signature for program in programs() for signature in program.signatures}


@functools.cache
def meanings() -> Mapping[str, Meaning]:
    return {name: Meaning(**entry) for name, entry in _load(_HERE / "meanings.yml").items()}


def _program(path: Path) -> Program:
    entry = _load(path)
    entry["signatures"] = [
        Signature(f"{path.stem}/{number}", **each | {"pattern": _spelt_out(each["pattern"])})
        for number, each in enumerate(entry["signatures"])
    ]
    return Program(**entry)


def _spelt_out(pattern: str) -> str:
    return re.sub(rf"\b({'|'.join(_SHORTHANDS)})\b", lambda word: _SHORTHANDS[word[0]], pattern)


def _load(path: Path) -> Any:
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
