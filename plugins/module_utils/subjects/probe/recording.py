"""Writes the record of proven ports, and installs the probe that reads it."""

import errno
import hashlib
import os
from typing import List, Optional

from ...base.files import read_text, replace_file
from ...base.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ...base.operations import WRITE, Change
from ...base.outcome import Outcome
from ...devices import port_record
from ...devices.port_record import InstalledProbe, Record, RecordedPort
from . import installed
from .bytecode import with_own_bytecode

RECORD_PORTS = Change(WRITE, port_record.PATH, f"record the proven ports in {port_record.PATH}")
INSTALL_PROBE = Change(WRITE, installed.PATH, f"install {installed.PATH}")


def needs_probe(record: Optional[Record], digest: Optional[str], source: str) -> bool:
    """By its source, since the bytecode in the file differs with the controller's Python."""
    return record is None or digest is None or record.probe != InstalledProbe(source, digest)


def converge(ports: List[RecordedPort], source: str, upload: Optional[str], outcome: Outcome) -> None:
    before = _look()
    problem = port_record.unusable(before)
    if problem:
        raise Refusal(problem)
    wanted = Record(ports, before.probe if before else None)
    try:
        if needs_probe(before, installed.read_digest(), source):
            wanted = wanted._replace(probe=_install(source, upload, outcome))
    finally:
        if wanted != before:
            _write(before, wanted, outcome)


def _look() -> Optional[Record]:
    text = read_text(port_record.PATH)
    return None if text is None else port_record.parse_record(text)


def _install(source: str, upload: Optional[str], outcome: Outcome) -> Optional[InstalledProbe]:
    if outcome.check_mode:
        outcome.changed(INSTALL_PROBE)
        return None
    if upload is None:
        # The file has changed since the survey. The next run installs it.
        return None
    with open(upload, "rb") as file:
        program = with_own_bytecode(file.read())
    if not _replace(installed.PATH, program, 0o755, outcome):
        return None
    outcome.changed(INSTALL_PROBE)
    return InstalledProbe(source, hashlib.sha256(program).hexdigest())


def _write(before: Optional[Record], wanted: Record, outcome: Outcome) -> None:
    if not outcome.check_mode:
        if not _replace(port_record.PATH, wanted.text().encode(), 0o644, outcome):
            return
        # Under a strict umask, other users would find no record, and their probe would miss a lost card.
        os.chmod(os.path.dirname(port_record.PATH), 0o755)
        if _look() != wanted:
            raise OSError(errno.EIO, "the file does not hold what was written", port_record.PATH)
    if before is None or before.ports != wanted.ports:
        outcome.changed(RECORD_PORTS)
        outcome.diff(port_record.PATH, before.summary() if before else None, wanted.summary())


def _replace(path: str, content: bytes, mode: int, outcome: Outcome) -> bool:
    """Returns whether the file was written. A read-only root gives only a warning, since the ports still work."""
    try:
        replace_file(path, content, mode)
    except OSError as error:
        if error.errno != errno.EROFS:
            raise
        fix = "make that directory writable, or list this host's ports in rdma_ports, with count and min_rate"
        seen = f"{path} is on a read-only file system"
        outcome.findings.append(
            Finding("port-record-not-saved", WHOLE_HOST, seen, "a writable directory", fix, WARNING)
        )
        return False
    return True
