"""Reads which services an image starts at boot."""

import fnmatch
import posixpath

from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Entries, Links

_UNITS = "/etc/systemd/system"
# Not every distribution links /lib to /usr/lib.
_PACKAGED = ("/lib/systemd/system", "/usr/lib/systemd/system")
_START_LINKS = ("/etc/rc.d/rc3.d", "/etc/rc3.d")
_SERVICES = ("opensm*", "openibd", "rdma*", "systemd-modules-load")

ROWS = (
    Links(tuple(f"{_UNITS}/{directory}{name}.service" for directory in ("", "*.wants/") for name in _SERVICES)),
    Links(tuple(f"{directory}/S[0-9][0-9]{name}" for directory in _START_LINKS for name in _SERVICES)),
    Entries(tuple(f"{directory}/{name}.service" for directory in _PACKAGED for name in _SERVICES)),
)


def installed(evidence: Evidence, name: str) -> bool:
    return any(evidence.exists(f"{directory}/{name}.service") for directory in _PACKAGED)


def masked(evidence: Evidence, name: str) -> bool:
    return evidence.links.get(f"{_UNITS}/{name}.service") == "null"


def enabled(evidence: Evidence, pattern: str) -> list[str]:
    """The links that start the services with such a name. systemd ignores an init script that has a unit too."""
    wants = {
        path: posixpath.basename(path).removesuffix(".service")
        for path in fnmatch.filter(evidence.links, f"{_UNITS}/*.wants/{pattern}.service")
    }
    scripts = {
        path: name
        for directory in _START_LINKS
        for path in fnmatch.filter(evidence.links, f"{directory}/S??{pattern}")
        if not installed(evidence, name := posixpath.basename(path)[len("S00") :])
    }
    return [path for path, name in {**wants, **scripts}.items() if not masked(evidence, name)]
