"""Gives linkup-probe the bytecode of this host's Python. Without it, every probe would first compile its source."""

import importlib.util
import io
import marshal
import sys
import zipfile

# The flags of bytecode that is used without a look at its source. Python 3.6 has no such kind.
_UNCHECKED_HASH = b"\x01\0\0\0"


def with_own_bytecode(program: bytes) -> bytes:
    """`program` is a #! line and a zip file, with a .pyc beside each .py."""
    with zipfile.ZipFile(io.BytesIO(program)) as archive:
        if sys.hexversion < 0x03070000 or archive.read("__main__.pyc").startswith(importlib.util.MAGIC_NUMBER):
            return program
        sources = {name: archive.read(name) for name in archive.namelist() if name.endswith(".py")}
    packed = io.BytesIO()
    packed.write(program[: program.index(b"\n") + 1])
    with zipfile.ZipFile(packed, "w") as archive:
        for name, source in sources.items():
            header = importlib.util.MAGIC_NUMBER + _UNCHECKED_HASH + importlib.util.source_hash(source)
            archive.writestr(zipfile.ZipInfo(name), source)
            code = compile(source, name, "exec", dont_inherit=True)
            archive.writestr(zipfile.ZipInfo(f"{name}c"), header + marshal.dumps(code))
    return packed.getvalue()
