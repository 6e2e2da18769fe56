"""Reads the toy's files."""

from typing import NamedTuple

from ...devices.survey import FactReader, Survey
from ...evidence.evidence import Evidence
from ...evidence.rows import Texts

NOTE = "/etc/toy-note"
LEVEL = "/etc/toy-level"


class Facts(NamedTuple):
    files: dict[str, str]


def _read(evidence: Evidence, survey: Survey) -> Facts:
    return Facts({path: evidence.texts[path] for path in (NOTE, LEVEL) if path in evidence.texts})


TOY_FACTS = FactReader("toy", Facts, (Texts((NOTE, LEVEL)),), _read)
