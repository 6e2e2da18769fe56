"""Keep the bytecode of modules imported from a zip, as Python does for any other module.

Ansible ships each module as a zip of sources, and an emulated processor spends most of a task compiling them.
The cache is keyed by the source's own hash, so the code that runs is the code that was sent.
"""

import _imp
import marshal
import os
import zipimport

CACHE = "/run/zipped-bytecode"
compile_source = zipimport._compile_source  # type: ignore[attr-defined]


def compile_once(pathname: str, source: bytes) -> object:
    entry = f"{CACHE}/{_imp.source_hash(0, source).hex()}"
    try:
        with open(entry, "rb") as file:
            code = marshal.loads(file.read())
        _imp._fix_co_filename(code, pathname)  # type: ignore[attr-defined]
    except FileNotFoundError:
        code = compile_source(pathname, source)
        os.makedirs(CACHE, exist_ok=True)
        with open(f"{entry}.{os.urandom(8).hex()}", "wb") as partial:
            marshal.dump(code, partial)
        os.rename(partial.name, entry)
    return code


if os.geteuid() == 0:
    zipimport._compile_source = compile_once  # type: ignore[attr-defined]
