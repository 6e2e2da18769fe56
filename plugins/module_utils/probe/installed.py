"""The copy of the probe that provision leaves on a host."""

from typing import Optional

from ..survey.evidence import Evidence
from ..survey.rows import Command

PATH = "/usr/local/bin/linkup-probe"

_DIGEST = Command("probe-digest", ("sha256sum",), (PATH,))
ROWS = (_DIGEST,)


def read_digest(evidence: Evidence) -> Optional[str]:
    output = evidence.output(_DIGEST.name)
    return output.stdout[:64] if output and output.ok else None
