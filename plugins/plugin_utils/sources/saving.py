"""Writes captures into a directory or an archive."""

import io
import os
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ...module_utils.base.files import replace_file
from ...module_utils.base.finding import InvalidValue
from .capture import SUFFIX, Capture, parse_capture

_ARCHIVE_ENDINGS = (".tar.gz", ".tgz")
# A capture holds what only root could read on the host.
_PRIVATE = 0o600


def holds_captures(place: Path) -> bool:
    return os.path.isdir(place) and any(place.glob(f"*{SUFFIX}"))


def save_captures(captures: Iterable[Capture], place: Path) -> int:
    """Gives their number. In a directory, the news that a host did not answer never replaces its evidence."""
    if place.name.endswith(_ARCHIVE_ENDINGS):
        return _save_archive(captures, place)
    place.mkdir(parents=True, exist_ok=True)
    count = 0
    for capture in captures:
        path = place.absolute() / capture.file_name
        if not (capture.failure and _may_hold_evidence(path)):
            replace_file(str(path), capture.text(), _PRIVATE)
        count += 1
    return count


def _may_hold_evidence(path: Path) -> bool:
    try:
        return path.exists() and not parse_capture(path.read_bytes()).failure
    except InvalidValue:
        # A later release may have written it.
        return True


def _save_archive(captures: Iterable[Capture], path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".linkup-") as directory:
        draft = Path(directory, "captures.tar")
        with tarfile.open(draft, "w:gz") as archive:
            for capture in captures:
                content, member = capture.text().encode(), tarfile.TarInfo(capture.file_name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
            count = len(archive.getmembers())
        draft.chmod(_PRIVATE)
        os.replace(draft, path)
    return count
