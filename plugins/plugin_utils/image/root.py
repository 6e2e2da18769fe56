"""An image's files as a tree, in which links resolve as they would after chroot and so never lead out of it."""

import fnmatch
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Protocol

from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Entries, Links, Row, Texts, kept_lines
from ..core.chroot import walk
from .errors import BadImage

_LONGEST_TEXT = 16 << 20
# Links that lead back to their own directory multiply what a pattern matches.
_MOST_MATCHES = 20_000
_MOST_TEXT = 128 << 20


class Node(Protocol):
    @property
    def mode(self) -> int: ...

    @property
    def link(self) -> str: ...

    def children(self) -> dict[str, "Node"]: ...

    def open(self) -> IO[bytes]: ...


class DirectoryNode:
    """A file on this machine. The operating system is never asked to follow a link."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._mode: int | None = None
        self._children: dict[str, Node] | None = None

    @property
    def mode(self) -> int:
        if self._mode is None:
            self._mode = os.lstat(self._path).st_mode
        return self._mode

    @property
    def link(self) -> str:
        return os.readlink(self._path)

    def children(self) -> dict[str, Node]:
        if self._children is None:
            names = os.listdir(self._path) if stat.S_ISDIR(self.mode) else ()
            self._children = {name: DirectoryNode(f"{self._path}/{name}") for name in names}
        return self._children

    def open(self) -> IO[bytes]:
        return open(os.open(self._path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


class Root:
    """`unreadable` gathers the paths that were wanted and that this user may not read."""

    def __init__(self, top: Node) -> None:
        self.top = top
        self.unreadable: set[str] = set()

    def find(self, path: str, *, follow: bool = True) -> Node | None:
        trail = walk([], path, self._look, follow=follow)
        return None if trail is None else self._end(trail)

    def file(self, path: str) -> Node | None:
        """Only a regular file: a device or a pipe is never opened."""
        node = self.find(path)
        return node if node and stat.S_ISREG(node.mode) else None

    def text(self, path: str) -> str | None:
        node = self.file(path)
        if node is None:
            return None
        with node.open() as file:
            content = file.read(_LONGEST_TEXT + 1)
        if len(content) > _LONGEST_TEXT:
            raise BadImage(f"its {path} is too large: it has more than {_LONGEST_TEXT:,} bytes.")
        return content.decode(errors="replace")

    def glob(self, pattern: str) -> list[tuple[str, Node]]:
        """The last part of each path is not followed."""
        matches: list[tuple[str, list[Node]]] = [("", [])]
        for part in pattern.strip("/").split("/"):
            matches = list(_limited(pattern, (match for found in matches for match in self._matches(*found, part))))
        return [(path, trail[-1]) for path, trail in matches]

    def collect(self, rows: Iterable[Row]) -> Evidence:
        """No command is run."""
        evidence = Evidence(complete=True)
        read = 0
        for row in rows:
            patterns = row.paths if isinstance(row, Texts | Links | Entries) else ()
            for path, node in (match for pattern in patterns for match in self.glob(pattern)):
                try:
                    read += self._collect(evidence, row, path, node)
                except PermissionError:
                    self.unreadable.add(path)
                if read > _MOST_TEXT:
                    raise BadImage(f"it is too large: it has more than {_MOST_TEXT:,} bytes of settings.")
        return evidence

    def _collect(self, evidence: Evidence, row: Row, path: str, node: Node) -> int:
        """Returns how much was read."""
        if isinstance(row, Texts):
            # A link to /dev/null hides a file of the same name, whether or not the image has that device.
            text = self.text(path)
            if text is not None or (stat.S_ISLNK(node.mode) and node.link == os.devnull):
                evidence.add_text(path, kept_lines(text or "", row.lines))
            return len(text or "")
        if isinstance(row, Links) and stat.S_ISLNK(node.mode):
            evidence.add_link(path, node.link)
        elif target := self.find(path):
            evidence.add_entry(path, stat.S_IMODE(target.mode))
        return 0

    def _matches(self, path: str, trail: list[Node], part: str) -> Iterator[tuple[str, list[Node]]]:
        try:
            is_link = stat.S_ISLNK(self._end(trail).mode)
            directory = walk(trail[:-1], trail[-1].link, self._look) if is_link else trail
            if directory is None:
                return
            children = self._end(directory).children()
        except PermissionError:
            self.unreadable.add(path or "/")
            return
        names = sorted(fnmatch.filter(children, part)) if re.search(r"[*?[]", part) else {part} & children.keys()
        yield from ((f"{path}/{name}", [*directory, children[name]]) for name in names if not name.startswith("."))

    def _look(self, directory: Sequence[Node], name: str) -> tuple[Node, str | None] | None:
        node = self._end(directory).children().get(name)
        return None if node is None else (node, node.link if stat.S_ISLNK(node.mode) else None)

    def _end(self, trail: Sequence[Node]) -> Node:
        return trail[-1] if trail else self.top


def _limited(pattern: str, matches: Iterable[tuple[str, list[Node]]]) -> Iterator[tuple[str, list[Node]]]:
    for count, match in enumerate(matches):
        if count == _MOST_MATCHES:
            raise BadImage(f"it is too large: more than {_MOST_MATCHES:,} paths lie along {pattern}.")
        yield match
