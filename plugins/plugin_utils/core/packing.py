"""Packs host code into one file that runs with nothing but Python 3.6."""

import ast
import functools
import hashlib
import io
import py_compile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

MODULE_UTILS = Path(__file__).parents[2] / "module_utils"


def pack(package: str, main: str, files: Iterable[Path], last_member: str | None = None) -> bytes:
    """A zip application of these files and all that they import, with module_utils renamed to `package`.

    It has no #! line yet. Its bytecode serves hosts with this version of Python; others compile the source beside it.
    """
    sources = {"__main__.py": main, f"{package}/__init__.py": ""}
    for path in _with_imports(files):
        sources[f"{package}/{path.relative_to(MODULE_UTILS)}"] = path.read_text(encoding="utf-8")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive, tempfile.TemporaryDirectory() as scratch:
        for name, source in sources.items():
            # Without a date, so that one release always gives the same file.
            archive.writestr(zipfile.ZipInfo(name), source)
            archive.writestr(zipfile.ZipInfo(f"{name}c"), _bytecode(name, source, Path(scratch)))
        if last_member:
            archive.writestr(zipfile.ZipInfo(last_member), "")
    return packed.getvalue()


@functools.cache
def source_digest() -> str:
    """Identifies all host code, which is quicker to read than one program's imports are to follow."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(MODULE_UTILS.rglob("*.py")))).hexdigest()


def _bytecode(name: str, source: str, scratch: Path) -> bytes:
    text, compiled = scratch / "source.py", scratch / "source.pyc"
    text.write_text(source, encoding="utf-8")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(text), str(compiled), name, doraise=True, invalidation_mode=unchecked)
    return compiled.read_bytes()


def _with_imports(files: Iterable[Path]) -> list[Path]:
    found, pending = set(), list(files)
    while pending:
        path = pending.pop()
        if path.is_file() and path not in found and path.is_relative_to(MODULE_UTILS):
            found.add(path)
            pending += [path.with_name("__init__.py"), path.parent.with_name("__init__.py"), *_may_import(path)]
    return sorted(found)


def _may_import(path: Path) -> Iterator[Path]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            origin = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield origin.with_suffix(".py")
            yield from (origin / f"{alias.name}.py" for alias in node.names)
