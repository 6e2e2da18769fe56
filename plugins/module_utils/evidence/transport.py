"""The compact forms in which the table goes to a host, and its evidence comes back.

Each is one string, since Ansible spends time on every value of a module's arguments and result.
"""

import base64
import json
import zlib
from typing import Any, Iterable, List

from ..base.commands import Output
from .evidence import Evidence
from .rows import Command, Entries, Links, Row, Texts

_KINDS = {kind.__name__: kind for kind in (Texts, Links, Entries, Command)}


def pack_table(rows: Iterable[Row]) -> str:
    return _pack([[type(row).__name__, *row] for row in rows])


def unpack_table(packed: str) -> List[Row]:
    return [_KINDS[kind](*fields) for kind, *fields in _unpack(packed)]


def pack_evidence(evidence: Evidence) -> str:
    others = [path for path in evidence.leaves() if path not in evidence.texts]
    return _pack([evidence.texts, evidence.links, evidence.modes, evidence.outputs, others])


def unpack_evidence(packed: str) -> Evidence:
    evidence = Evidence(complete=True)
    evidence.texts, evidence.links, evidence.modes, outputs, others = _unpack(packed)
    evidence.outputs = {name: Output(*output) for name, output in outputs.items()}
    for path in (*evidence.texts, *others):
        evidence.add_entry(path)
    return evidence


def _pack(value: Any) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value).encode(), 1)).decode()


def _unpack(packed: str) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(packed)).decode())
