"""Reads DAPL's registry of providers."""

import re
from typing import List, NamedTuple, Optional

from ...devices.survey import FactReader
from ...evidence.evidence import Evidence
from ...evidence.rows import Texts

# DAPL reads the first that exists.
_FILES = ("/etc/rdma/dat.conf", "/etc/dat.conf")
# The seventh field of an entry.
_TARGET = re.compile(r'^[ \t]*(?:[^\s#]+[ \t]+){6}"[ \t]*([^\s"]+)[ \t]+([0-9]+)[ \t]*"', re.MULTILINE)

ROWS = (Texts(_FILES),)


class Registry(NamedTuple):
    """A target is a device and a port, as in "mlx5_0 1", or an interface or an address and 0."""

    path: str
    targets: List[str]


class Facts(NamedTuple):
    dapl: Optional[Registry] = None


def read_registry(evidence: Evidence) -> Optional[Registry]:
    path = next((path for path in _FILES if path in evidence.texts), None)
    if path is None:
        return None
    return Registry(path, sorted({f"{name} {port}" for name, port in _TARGET.findall(evidence.texts[path])}))


MPI_FACTS = FactReader("mpi", Facts, ROWS, lambda evidence, _: Facts(read_registry(evidence)))
