"""A copy of a host's files, in a directory or an archive. Links are resolved inside it, and never lead out."""

import os
import posixpath
import stat
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, Protocol

from ...module_utils.base.finding import InvalidValue
from ..core.chroot import walk

MIB = 1024**2
LARGEST_FILE = 16 * MIB
DEEPEST = 64
_MOST_LISTED = 2_000_000
_MOST_READ = 256 * MIB

Names = tuple[str, ...]


class Node(NamedTuple):
    mode: int
    size: int = 0
    target: str | None = None
    offset: int = 0


class Store(Protocol):
    """Takes only paths that have no link on the way."""

    def node(self, path: Names) -> Node | None: ...
    def names(self, path: Names) -> list[str]: ...
    def read(self, path: Names, start: int, length: int) -> bytes: ...


class Directory:
    def __init__(self, root: Path) -> None:
        self._root = str(root)

    def node(self, path: Names) -> Node | None:
        real = os.path.join(self._root, ".", *path)
        try:
            status = os.lstat(real)
            return Node(status.st_mode, status.st_size, os.readlink(real) if stat.S_ISLNK(status.st_mode) else None)
        except (OSError, ValueError):
            return None

    def names(self, path: Names) -> list[str]:
        try:
            return os.listdir(os.path.join(self._root, *path))
        except OSError:
            return []

    def read(self, path: Names, start: int, length: int) -> bytes:
        with open(os.path.join(self._root, *path), "rb") as file:
            file.seek(start)
            return file.read(length)


def names_of(name: str) -> Names:
    return tuple(filter(None, posixpath.normpath(f"/{name}").split("/")))


def as_utf8(name: str) -> str:
    """A file's name may hold any bytes, and a report may not."""
    return name.encode(errors="replace").decode()


class Tree:
    """Shows the directory `root` of a store as the host's directory `mount`, as a chroot would."""

    def __init__(self, store: Store, root: Names = (), mount: str = "/") -> None:
        self._store, self._root, self._mount = store, root, names_of(mount)
        self._grafts: dict[Names, dict[str, Node]] = {}
        self._resolved: dict[str, Names | None] = {"/": ()}
        self._looked_at = self._bytes_read = 0
        for depth, name in enumerate(self._mount):
            self._grafts[self._mount[:depth]] = {name: Node(stat.S_IFDIR | 0o755)}

    def graft(self, path: str, target: Names) -> None:
        """Adds a link that the host has and the copy lacks."""
        names = names_of(path)
        for depth in range(1, len(names)):
            if self._node(names[:depth]) is None:
                self._grafts.setdefault(names[: depth - 1], {})[names[depth - 1]] = Node(stat.S_IFDIR | 0o755)
        self._grafts.setdefault(names[:-1], {})[names[-1]] = Node(stat.S_IFLNK, target="/" + "/".join(target))
        self._resolved = {"/": ()}

    def glob(self, pattern: str) -> list[str]:
        paths = ["/"]
        for step in filter(None, pattern.split("/")):
            is_glob = any(letter in step for letter in "*?[")
            paths = [
                posixpath.join(directory, name)
                for directory in paths
                for name in (self.names(directory) if is_glob else [step])
                if not is_glob or (fnmatchcase(name, step) and not name.startswith("."))
            ]
        return [path for path in paths if self.link(path) is not None or self.resolve(path) is not None]

    def names(self, directory: str) -> list[str]:
        real = self.resolve(directory)
        if real is None:
            return []
        inside = self._inside(real)
        names = {*self._grafts.get(real, ()), *(() if inside is None else self._store.names(inside))}
        self._looked_at += len(names)
        if self._looked_at > _MOST_LISTED:
            raise InvalidValue(f"the directories that hold evidence list more than {_MOST_LISTED:,} entries")
        return sorted(name for name in names if name == as_utf8(name))

    def link(self, path: str) -> str | None:
        directory, name = posixpath.split(path)
        real = self.resolve(directory)
        node = None if real is None else self._node((*real, name))
        return as_utf8(node.target) if node and node.target is not None else None

    def stat(self, path: str) -> Node | None:
        real = self.resolve(path)
        return None if real is None else self._node(real)

    def read(self, path: str, tail: int | None = None) -> bytes | None:
        """None for whatever is not a readable, regular file. Of a larger file, the end is read."""
        real, node = self.resolve(path), self.stat(path)
        inside = None if real is None else self._inside(real)
        if inside is None or node is None or not stat.S_ISREG(node.mode):
            return None
        length = tail or LARGEST_FILE
        try:
            content = self._store.read(inside, max(0, node.size - length), length)
        except OSError:
            return None
        self._bytes_read += len(content)
        if self._bytes_read > _MOST_READ:
            raise InvalidValue(f"one host's evidence is more than {_MOST_READ // MIB} MiB")
        return content

    def resolve(self, path: str) -> Names | None:
        if path not in self._resolved:
            directory, name = posixpath.split(path)
            start = self.resolve(directory)
            real = None if start is None else walk(start, name, self._look)
            self._resolved[path] = None if real is None else tuple(real)
        return self._resolved[path]

    def _look(self, directory: Sequence[str], name: str) -> tuple[str, str | None] | None:
        node = self._node((*directory, name))
        return None if node is None or len(directory) > DEEPEST else (name, node.target)

    def _node(self, real: Names) -> Node | None:
        if real and real[-1] in self._grafts.get(real[:-1], ()):
            return self._grafts[real[:-1]][real[-1]]
        inside = self._inside(real)
        return None if inside is None else self._store.node(inside)

    def _inside(self, real: Names) -> Names | None:
        depth = len(self._mount)
        return (*self._root, *real[depth:]) if real[:depth] == self._mount else None
