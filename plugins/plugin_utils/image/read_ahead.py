"""Decompresses an archive while its headers are being parsed, as tar does with a process for each."""

import contextlib
import io
import os
import queue
import shutil
import subprocess
import sys
import threading
from collections.abc import Generator, Iterator
from typing import IO, Protocol

from .compression import XZ_MAGIC
from .errors import BadImage

_CHUNK = 1 << 20
_CHUNKS_AHEAD = 32
# By default a thread waits 5 ms for the GIL after each call into a decompressor, which itself takes less.
_SWITCH_SECONDS = 0.0001
# xz takes as many threads as fit, and any of its presets needs less than this for one.
_XZ = ("--decompress", "--stdout", "--threads=0", "--memlimit-decompress=160MiB")


class Stream(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def seek(self, offset: int, /) -> int: ...
    def tell(self) -> int: ...


class _Ahead:
    """Seeks only forward."""

    def __init__(self, chunks: "queue.Queue[bytes | Exception]") -> None:
        self._chunks = chunks
        self._chunk = b""
        self._start = self._position = 0
        self._ended = False

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int) -> int:
        if offset < self._start:
            raise BadImage("the archive is damaged: a header points backwards.")
        self._position = offset
        return offset

    def read(self, size: int) -> bytes:
        parts = []
        while size and not self._ended:
            within = self._position - self._start
            if part := self._chunk[within : within + size]:
                parts.append(part)
                self._position += len(part)
                size -= len(part)
            else:
                self._advance()
        return b"".join(parts)

    def _advance(self) -> None:
        chunk = self._chunks.get()
        self._ended = isinstance(chunk, Exception) or not chunk
        if isinstance(chunk, Exception):
            # tarfile takes some errors for the end of the archive.
            raise BadImage(f"the archive is damaged: {str(chunk).rstrip('.')}.") from chunk
        self._start += len(self._chunk)
        self._chunk = chunk


@contextlib.contextmanager
def read_ahead(file: IO[bytes], stream: IO[bytes]) -> Iterator[Stream]:
    """`stream` is what `file` decompresses to. Afterwards it is the caller's again, at some position."""
    chunks: queue.Queue[bytes | Exception] = queue.Queue(_CHUNKS_AHEAD)
    unwanted = threading.Event()

    def fill() -> None:
        try:
            with contextlib.closing(_chunks(file, stream)) as source:
                for chunk in source:
                    chunks.put(chunk)
                    if unwanted.is_set():
                        return
            chunks.put(b"")
        except Exception as error:
            chunks.put(error)

    filler = threading.Thread(target=fill, daemon=True)
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    filler.start()
    try:
        yield _Ahead(chunks)
    finally:
        unwanted.set()
        while not chunks.empty():
            chunks.get()
        filler.join()
        sys.setswitchinterval(usual)


def _chunks(file: IO[bytes], stream: IO[bytes]) -> Generator[bytes, None, None]:
    """Python's lzma has one thread, and the xz program decodes the blocks of a large file side by side."""
    # A layer within an archive is no file of its own.
    is_own_file = isinstance(getattr(file, "raw", None), io.FileIO) and isinstance(file.name, str)
    xz = is_own_file and os.pread(file.fileno(), len(XZ_MAGIC), 0) == XZ_MAGIC and shutil.which("xz")
    if not xz:
        yield from iter(lambda: stream.read(_CHUNK), b"")
        return
    with (
        open(file.name, "rb") as source,
        subprocess.Popen(
            [xz, *_XZ], stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE, pipesize=_CHUNK
        ) as process,
    ):
        assert process.stdout and process.stderr
        while chunk := process.stdout.read(_CHUNK):
            yield chunk
        if process.wait():
            raise OSError(process.stderr.read().decode(errors="replace").strip().rpartition(": ")[2])
