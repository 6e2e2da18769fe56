"""Reads a tar or zip archive as a store of files."""

import contextlib
import lzma
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ...module_utils.base.finding import InvalidValue
from .tree import DEEPEST, MIB, Names, Node, names_of

LARGEST_ARCHIVE = 4096 * MIB
MOST_ENTRIES = 500_000

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, EOFError, lzma.LZMAError, zlib.error, RuntimeError, ValueError)


class Archive:
    """Nothing is unpacked under its own name: the files' contents lie end to end in one nameless file."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._nodes: dict[Names, Node] = {(): Node(stat.S_IFDIR | 0o755)}
        self._names: dict[Names, dict[str, None]] = {}

    def add(self, name: str, node: Node, content: IO[bytes] | None = None) -> None:
        path = names_of(name)
        if len(path) > DEEPEST:
            raise InvalidValue(f"the archive has a path more than {DEEPEST} directories deep")
        offset = self._spool.tell()
        if offset + node.size > LARGEST_ARCHIVE:
            raise InvalidValue(f"the archive holds more than {LARGEST_ARCHIVE // MIB} MiB; unpack it first")
        if content:
            shutil.copyfileobj(content, self._spool)
        if path:
            self._nodes[path] = node._replace(offset=offset)
        # An archive need not list the directories on the way.
        while path and path[-1] not in self._names.setdefault(path[:-1], {}):
            self._names[path[:-1]][path[-1]] = None
            path = path[:-1]
            self._nodes.setdefault(path, self._nodes[()])
        if len(self._nodes) > MOST_ENTRIES:
            raise InvalidValue(f"the archive has more than {MOST_ENTRIES:,} entries; unpack it, and name the directory")

    def add_hard_link(self, name: str, other: str) -> None:
        if (node := self._nodes.get(names_of(other))) and names_of(name):
            self.add(name, node._replace(size=0))
            self._nodes[names_of(name)] = node

    def node(self, path: Names) -> Node | None:
        return self._nodes.get(path)

    def names(self, path: Names) -> list[str]:
        return list(self._names.get(path, ()))

    def read(self, path: Names, start: int, length: int) -> bytes:
        node = self._nodes[path]
        self._spool.seek(node.offset + start)
        return self._spool.read(min(length, node.size - start))


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with tempfile.TemporaryFile() as spool:
        archive = Archive(spool)
        try:
            (_add_zip if path.suffix.lower() == ".zip" else _add_tar)(archive, path)
        except InvalidValue:
            raise
        except _DAMAGE as error:
            reason = str(error).partition("\n")[0] or "it ends too soon"
            raise InvalidValue(f"the archive is damaged or cut short ({reason})") from error
        yield archive


def _add_tar(archive: Archive, path: Path) -> None:
    with tarfile.open(path) as tar:
        for count, member in enumerate(tar):
            if count > MOST_ENTRIES:
                raise InvalidValue(f"the archive has more than {MOST_ENTRIES:,} entries")
            permissions = member.mode & 0o7777
            if member.islnk():
                archive.add_hard_link(member.name, member.linkname)
            elif member.issym():
                archive.add(member.name, Node(stat.S_IFLNK, target=member.linkname))
            elif member.isfile():
                archive.add(member.name, Node(stat.S_IFREG | permissions, member.size), tar.extractfile(member))
            else:
                archive.add(member.name, Node((stat.S_IFDIR if member.isdir() else stat.S_IFCHR) | permissions))
        # tarfile takes a header that is missing or broken for the end, which is two blocks of zeros.
        has_end = tar.fileobj.tell() >= tar.offset + tarfile.BLOCKSIZE
        # The checksum of a compressed archive stands after tar's padding.
        padding = tar.fileobj.read(MIB)
        if not has_end or any(padding[: tarfile.BLOCKSIZE]):
            raise tarfile.ReadError("a header is missing or broken")


def _add_zip(archive: Archive, path: Path) -> None:
    with zipfile.ZipFile(path) as zipped:
        for member in zipped.infolist():
            mode = member.external_attr >> 16
            with zipped.open(member) as content:
                if stat.S_ISLNK(mode):
                    archive.add(member.filename, Node(mode, target=content.read(4096).decode(errors="replace")))
                else:
                    kind = stat.S_IFDIR if member.is_dir() else stat.S_IFREG
                    archive.add(member.filename, Node(kind | mode & 0o7777, member.file_size), content)
