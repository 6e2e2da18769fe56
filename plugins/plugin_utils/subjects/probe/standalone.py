"""Packs the probe into one file that runs on a host with nothing but Python 3.6 and libibverbs."""

import ast
import hashlib
import io
import py_compile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

MODULE_UTILS = Path(__file__).parents[3] / "module_utils"
# Of all host code, which is quicker to read than the probe's imports are to follow.
SOURCE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(MODULE_UTILS.rglob("*.py")))).hexdigest()
PACKAGE = "linkup_probe"
_MAIN = f"import sys\n\nfrom {PACKAGE}.subjects.probe.command import main\n\nsys.exit(main(sys.argv))\n"


def standalone_probe() -> bytes:
    """A zip application. Its bytecode serves hosts with this version of Python; others compile the source beside it."""
    sources = {"__main__.py": _MAIN, f"{PACKAGE}/__init__.py": ""}
    for path in _with_imports(MODULE_UTILS / "subjects/probe/command.py"):
        sources[f"{PACKAGE}/{path.relative_to(MODULE_UTILS)}"] = path.read_text(encoding="utf-8")
    packed = io.BytesIO()
    packed.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(packed, "w") as archive, tempfile.TemporaryDirectory() as scratch:
        for name, source in sources.items():
            # Without a date, so that one release always gives the same file.
            archive.writestr(zipfile.ZipInfo(name), source)
            archive.writestr(zipfile.ZipInfo(f"{name}c"), _bytecode(name, source, Path(scratch)))
    return packed.getvalue()


def _bytecode(name: str, source: str, scratch: Path) -> bytes:
    text, compiled = scratch / "source.py", scratch / "source.pyc"
    text.write_text(source, encoding="utf-8")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(text), str(compiled), name, doraise=True, invalidation_mode=unchecked)
    return compiled.read_bytes()


def _with_imports(start: Path) -> list[Path]:
    found, pending = set(), [start]
    while pending:
        path = pending.pop()
        if path.is_file() and path not in found:
            found.add(path)
            pending += [path.with_name("__init__.py"), *_may_import(path)]
    return sorted(found)


def _may_import(path: Path) -> Iterator[Path]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            origin = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield origin.with_suffix(".py")
            yield from (origin / f"{alias.name}.py" for alias in node.names)
