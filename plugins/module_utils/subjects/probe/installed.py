"""The copy of the probe that provision leaves on a host. A survey runs it, so that it need not bring its own."""

import hashlib
import importlib
import json
import os
import sys
from typing import Any, Dict, Optional

from ...base.plain import plain
from ...evidence.evidence import Evidence

PATH = "/usr/local/bin/linkup-probe"
PACKAGE = "linkup_probe"


def read_digest() -> Optional[str]:
    try:
        with open(PATH, "rb") as program:
            return hashlib.sha256(program.read()).hexdigest()
    except OSError:
        return None


def inspect_and_run(request: Optional[Dict[str, Any]], evidence: Evidence) -> Dict[str, Any]:
    """Returns the probe's facts. The file is run only if it is the one that this release of Linkup has installed."""
    if request is None:
        return {"digest": read_digest()}
    try:
        with open(PATH, "rb") as program:
            digest = hashlib.sha256(program.read()).hexdigest()
            is_recorded = _recorded(evidence, request["record"]) == [request["source"], digest]
            if not is_recorded or _others_can_write(os.fstat(program.fileno())):
                return {"digest": digest}
            # Through the open file, so that what runs is what was checked.
            return {"digest": digest, "quick": _run(f"/proc/self/fd/{program.fileno()}", request["options"])}
    except OSError:
        return {"digest": None}


def _others_can_write(status: os.stat_result) -> bool:
    """They could change the file after its digest is taken, and have root run their code."""
    return status.st_uid != os.geteuid() or bool(status.st_mode & 0o022)


def _recorded(evidence: Evidence, path: str) -> Any:
    try:
        probe = json.loads(evidence.texts[path])["probe"]
        return [probe["source"], probe["sha256"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None


def _run(archive: str, options: Dict[str, Any]) -> Optional[Dict[str, Any]]:
    sys.path.insert(0, archive)
    try:
        proofs = importlib.import_module(f"{PACKAGE}.subjects.probe.host").probe_as_module(options)
    except Exception:
        # The survey must not fail. Without this result the prove stage runs the probe, and reports the error.
        return None
    return {"ports": [proof.entry for proof in proofs.ports], "findings": plain(proofs.findings)}
