"""Opens the files of `linkup fabric`: dumps, a cabling plan, a baseline and a node name map."""

import codecs
import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...module_utils.base.finding import InvalidValue
from ..core.text import in_name_order
from ..subjects.topology.cabling.plan import CablingPlan
from ..subjects.topology.dumps.dump import Dump
from ..subjects.topology.dumps.read import read_dumps

LARGEST_FILE = 128 * 2**20


def saved_dumps(paths: Iterable[Path]) -> Iterator[Dump]:
    """A directory stands for the files in it, in the order of their names. One of them must be recognised."""
    for path in paths:
        files = _files_in(path) if os.path.isdir(path) else [path]
        dumps = [dump for file in files for dump in read_dumps(str(file), read_text(file).split("\n"))]
        if not dumps:
            raise InvalidValue(f"{path}: no output of ibnetdiscover, iblinkinfo, ibqueryerrors or perfquery found.")
        yield from dumps


def read_plan(path: Path) -> CablingPlan:
    from ..subjects.topology.cabling.formats import is_workbook, read_text_plan, read_workbook

    content = _read_bytes(path)
    return read_workbook(str(path), content) if is_workbook(content) else read_text_plan(str(path), _decode(content))


def read_text(path: Path) -> str:
    return _decode(_read_bytes(path))


def _files_in(directory: Path) -> list[Path]:
    found = (os.path.join(parent, name) for parent, _, names in os.walk(directory) for name in names)
    return [Path(file) for file in in_name_order(found) if os.path.isfile(file)]


def _read_bytes(path: Path) -> bytes:
    try:
        with open(path, "rb") as file:
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            content = (gzip.GzipFile(fileobj=file) if is_packed else file).read(LARGEST_FILE + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidValue(f"{path}: {getattr(error, 'strerror', None) or error}.") from error
    if len(content) > LARGEST_FILE:
        raise InvalidValue(f"{path}: the file is larger than {LARGEST_FILE >> 20} MiB.")
    return content


def _decode(content: bytes) -> str:
    """Excel and PowerShell save UTF-16. Names are ASCII, so a wrong guess of another encoding loses nothing."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
