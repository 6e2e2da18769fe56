"""The copy of the probe that provision leaves on a host."""

from typing import NamedTuple, Optional

from ...devices.survey import FactReader
from ...evidence.evidence import Evidence
from ...evidence.rows import Command
from .installed import PATH

_DIGEST = Command("probe-digest", ("sha256sum",), (PATH,))
ROWS = (_DIGEST,)


class Facts(NamedTuple):
    digest: Optional[str] = None


def read_digest(evidence: Evidence) -> Optional[str]:
    output = evidence.output(_DIGEST.name)
    return output.stdout[:64] if output and output.ok else None


PROBE_FACTS = FactReader("probe", Facts, ROWS, lambda evidence, _: Facts(read_digest(evidence)))
