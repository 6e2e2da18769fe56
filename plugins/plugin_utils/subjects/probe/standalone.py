"""Packs the probe into one file that runs on a host with nothing but Python 3.6 and libibverbs."""

from ....module_utils.subjects.probe.installed import PACKAGE
from ...core.packing import MODULE_UTILS, pack, source_digest

SOURCE_DIGEST = source_digest()
_MAIN = f"import sys\n\nfrom {PACKAGE}.subjects.probe.command import main\n\nsys.exit(main(sys.argv))\n"


def standalone_probe() -> bytes:
    return b"#!/usr/bin/env python3\n" + pack(PACKAGE, _MAIN, [MODULE_UTILS / "subjects/probe/command.py"])
