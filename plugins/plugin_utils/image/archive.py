"""Reads a tar into a tree in memory. Nothing is unpacked, so no path or link in it can touch a file."""

import contextlib
import functools
import io
import stat
import tarfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import IO, NamedTuple, cast

from .compression import decompressed
from .errors import BadImage
from .read_ahead import Stream, read_ahead
from .root import Node, Root

MOST_ENTRIES = 1_000_000
MOST_BYTES = 64 << 30
# Real roots shrink to a tenth at best.
MOST_GROWTH = 200
_ANY_GROWTH_UP_TO = 256 << 20
_LONGEST_PATH = 4096
_MOST_NAME_BYTES = 128 << 20
_MOST_KEPT = 64 << 20
_LONGEST_READ = 16 << 20
_MOST_REWINDS = 20
_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
_TOO_LARGE = "Unpack it, and check the directory."

Keep = Callable[[str, int], bool]


@dataclass(slots=True)
class Entry:
    mode: int
    link: str = ""
    open: Callable[[], IO[bytes]] = io.BytesIO
    offset: int = 0
    entries: dict[str, Node] | None = None

    def children(self) -> dict[str, Node]:
        if self.entries is None:
            self.entries = {}
        return self.entries


class Member(NamedTuple):
    """A hard link has no entry of its own, only the path of the member that it is `same_as`."""

    path: str
    entry: Entry | None
    same_as: str = ""


@dataclass
class Budget:
    """What one archive, with all its layers, may cost. Sizes are taken from headers, before anything is unpacked."""

    file_size: int
    spent: dict[str, int] = field(default_factory=dict)

    def spend(self, what: str, amount: int, most: int) -> None:
        self.spent[what] = self.spent.get(what, 0) + amount
        if self.spent[what] > most:
            raise BadImage(f"the archive is too large: it has more than {most:,} {what}. {_TOO_LARGE}")

    def unpack(self, size: int) -> None:
        self.spend("bytes", size, min(MOST_BYTES, max(_ANY_GROWTH_UP_TO, self.file_size * MOST_GROWTH)))


class _Watched:
    """tarfile reads a long name of any length into memory, and takes a damaged header for the end."""

    def __init__(self, stream: Stream, budget: Budget) -> None:
        self._stream, self._budget = stream, budget
        self.seek, self.tell = stream.seek, stream.tell
        self.last = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _LONGEST_READ:
            raise BadImage(f"the archive is damaged: it has a header of {size:,} bytes.")
        self._budget.unpack(size)
        self.last = self._stream.read(size)
        return self.last


def read_members(file: IO[bytes], keep: Keep, budget: Budget) -> list[Member]:
    """One pass. Files that `keep` picks by path and size are held in memory; any other costs a second pass."""
    stream = decompressed(file)
    reopen = functools.partial(_reopen, stream, None if stream is file else budget)
    with contextlib.nullcontext(file) if stream is file else read_ahead(file, stream) as source:
        watched = _Watched(source, budget)
        with tarfile.TarFile(fileobj=cast(IO[bytes], watched)) as archive:
            members = [_member(archive, info, keep, budget, reopen) for info in iter(archive.next, None)]
        # Reading to the end also has the decompressor compare its checksum.
        end = watched.last + source.read(_LONGEST_READ)
        if end.strip(b"\0") or source.read(1) or (stream is file and len(end) < tarfile.BLOCKSIZE):
            raise BadImage("the archive is damaged: it is cut short, or has a broken header.")
    return members


def _member(
    archive: tarfile.TarFile, info: tarfile.TarInfo, keep: Keep, budget: Budget, reopen: Callable[[int], IO[bytes]]
) -> Member:
    archive.members.clear()  # type: ignore[attr-defined]
    if info.size < 0 or max(len(info.name), len(info.linkname)) > _LONGEST_PATH:
        raise BadImage(f"the archive is damaged: the entry {info.name[:60]!r} is impossible.")
    budget.unpack(archive.offset - info.offset_data)
    budget.spend("entries", 1, MOST_ENTRIES)
    budget.spend("bytes of names", len(info.name) + len(info.linkname), _MOST_NAME_BYTES)
    if info.islnk():
        return Member(info.name, None, info.linkname)
    entry = Entry(_kind(info) | info.mode & 0o7777, info.linkname, offset=info.offset)
    if info.isreg() and info.size <= _LONGEST_READ and keep(info.name, info.size):
        budget.spend("bytes of settings", info.size, _MOST_KEPT)
        entry.open = functools.partial(io.BytesIO, cast(IO[bytes], archive.extractfile(info)).read())
    elif info.isreg():
        entry.open = functools.partial(reopen, info.offset)
    return Member(info.name, entry)


def _kind(info: tarfile.TarInfo) -> int:
    return stat.S_IFREG if info.isreg() else stat.S_IFDIR if info.isdir() else stat.S_IFLNK if info.issym() else 0


def _reopen(stream: IO[bytes], budget: Budget | None, offset: int) -> IO[bytes]:
    if budget and offset < stream.tell():
        budget.spend("settings that are links to other files", 1, _MOST_REWINDS)
    stream.seek(offset)
    archive = tarfile.TarFile(fileobj=stream)
    return cast(IO[bytes], archive.extractfile(cast(tarfile.TarInfo, archive.next())))


class Tree:
    """The files that unpacking would leave, if no link led out of the directory."""

    def __init__(self, budget: Budget) -> None:
        self.root = Root(Entry(stat.S_IFDIR | 0o755))
        self._budget = budget

    def add(self, members: Iterable[Member]) -> None:
        for path, entry, same_as in members:
            names = [name for name in path.split("/") if name not in ("", ".")]
            node = entry or self.root.find(same_as, follow=False)
            # tar skips a path with .. too.
            if not names or ".." in names or node is None or (entry is None and stat.S_ISDIR(node.mode)):
                continue
            siblings = self._directory(names[:-1]).children()
            old = siblings.get(names[-1])
            if not (old and stat.S_ISDIR(old.mode) and stat.S_ISDIR(node.mode)):
                siblings[names[-1]] = node

    def add_layer(self, members: list[Member]) -> None:
        """A container's layer, in which a whiteout removes what the layers below have there."""
        added = []
        for member in members:
            parent, _, name = member.path.rstrip("/").rpartition("/")
            if not name.startswith(_WHITEOUT):
                added.append(member)
            elif directory := self.root.find(parent):
                if name == _OPAQUE:
                    directory.children().clear()
                directory.children().pop(name.removeprefix(_WHITEOUT), None)
        self.add(added)

    def _directory(self, names: list[str]) -> Node:
        directory = self.root.top
        for depth, name in enumerate(names, 1):
            child = directory.children().get(name)
            if child and stat.S_ISLNK(child.mode):
                child = self.root.find("/".join(names[:depth]))
            if child is None or not stat.S_ISDIR(child.mode):
                self._budget.spend("directories that it does not list", 1, MOST_ENTRIES)
                child = directory.children()[name] = Entry(stat.S_IFDIR | 0o755)
            directory = child
        return directory
