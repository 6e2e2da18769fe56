"""Decompresses by content, not by name."""

import importlib
import lzma
import sys
from collections.abc import Callable
from typing import IO, Any

XZ_MAGIC = b"\xfd7zXZ\0"


def _gzip(file: IO[bytes]) -> Any:
    # Three times as fast as zlib. Each library is imported only for its format, to keep the start short.
    return importlib.import_module("isal.igzip").open(file)


def _zstd(file: IO[bytes]) -> Any:
    return importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd").open(file)


_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": _gzip,
    XZ_MAGIC: lzma.open,
    b"\x28\xb5\x2f\xfd": _zstd,
    # pzstd begins with a frame that is to be skipped.
    b"\x50\x2a\x4d\x18": _zstd,
}


def is_compressed(head: bytes) -> bool:
    return head.startswith(tuple(_DECOMPRESSORS))


def decompressed(file: IO[bytes]) -> IO[bytes]:
    head = file.read(6)
    file.seek(0)
    return next((reader(file) for magic, reader in _DECOMPRESSORS.items() if head.startswith(magic)), file)
