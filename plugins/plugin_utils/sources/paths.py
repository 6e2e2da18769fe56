"""Finds the hosts in the paths that the user names, and reads each in the way that fits it."""

import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from ...module_utils.base.finding import InvalidValue
from ...module_utils.evidence.scopes import DEVICES, rdma_functions
from .archive import open_archive
from .capture import SUFFIX, from_capture, parse_capture
from .collected import Collected
from .copied import collect_copy, joined
from .decoding import text_of
from .pasted import read_pasted
from .tree import DEEPEST, LARGEST_FILE, MIB, Directory, Names, Store, Tree, as_utf8

MOST_PORTS = 2048

_ARCHIVE = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|tbz2?|txz|zip)$", re.IGNORECASE)
_ENDING = re.compile(rf"{_ARCHIVE.pattern}|(\.linkup)?\.json$|\.(txt|log|out)$", re.IGNORECASE)
_CAPTURE = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')
_JSON_LINES = re.compile(rb'[^\n]{1,4000}\}\r?\n\{|\{"log":')
# What shows that a directory is a copy of this one on the host.
_MOUNTS = {
    "/": ("/sys", "/proc", "/etc", "/sos_commands"),
    "/sys": ("/class", "/bus"),
    "/sys/class": ("/infiniband/*/ports",),
    DEVICES: ("/*/ports",),
}


def read_paths(paths: Iterable[Path]) -> Iterator[Collected]:
    """A host whose name is taken, as by a second ibstat.txt, is named after its whole path."""
    taken = set()
    for path in dict.fromkeys(paths):
        for collected in read_path(path):
            name = collected.host
            if name in taken:
                name = as_utf8(str(path) if name == _name_of(path) else f"{path}/{name}")
            taken.add(name)
            yield collected._replace(host=name)


def read_path(path: Path) -> Iterator[Collected]:
    """One host at a time, since a directory of captures may hold thousands."""
    name = _name_of(path)
    try:
        if path.is_dir():
            # Below it, what may not be read is unknown. If that is everything, the user must be told.
            os.listdir(path)
            yield from map(_within_limit, _read_store(Directory(path), name))
        elif _ARCHIVE.search(path.name):
            with open_archive(path) as archive:
                yield from map(_within_limit, _read_store(archive, name))
        else:
            with path.open("rb") as file:
                yield from map(_within_limit, _read_file(file, name))
    except OSError as error:
        raise InvalidValue(f"{path}: {error.strerror or error}.") from error
    except InvalidValue as error:
        raise InvalidValue(f"{path}: {error}.") from error


def _name_of(path: Path) -> str:
    return as_utf8(_ENDING.sub("", path.resolve().name if path.name in ("", "..") else path.name)) or "host"


def _within_limit(collected: Collected) -> Collected:
    """The rules compare each of a host's ports with the others."""
    if evidence := collected.evidence:
        ports = sum(len(evidence.children(f"{DEVICES}/{name}/ports")) for name in evidence.children(DEVICES))
        if max(ports, len(rdma_functions(evidence))) > MOST_PORTS:
            raise InvalidValue(f"one host has more than {MOST_PORTS:,} ports or cards; give each host its own file")
    return collected


def _read_file(file: BinaryIO, name: str) -> list[Collected]:
    content = file.read(LARGEST_FILE + 1)
    is_large = len(content) > LARGEST_FILE
    # A log of JSON lines begins as a capture does.
    if _CAPTURE.match(content) and not _JSON_LINES.match(content):
        if is_large:
            raise InvalidValue(f"the capture is larger than {LARGEST_FILE // MIB} MiB")
        return [_read_capture(content, name)]
    if not is_large:
        return _read_text(text_of(content), name)

    from .large_log import lines_that_matter

    return _read_text(lines_that_matter(content, file), name)


def _read_capture(content: bytes, name: str) -> Collected:
    return from_capture(parse_capture(content))._replace(host=unquote(name))


def _read_text(text: str, name: str) -> list[Collected]:
    hosts, in_job, programs = read_pasted(text)
    return [
        Collected(
            name + host if host[:1] in ("", "#") else host, evidence, programs=tuple(programs), in_job=host in in_job
        )
        for host, evidence in hosts.items()
    ]


def _read_store(store: Store, name: str) -> Iterator[Collected]:
    """Goes down through directories that only wrap another, as those of an archive do."""
    root: Names = ()
    texts: list[str] = []
    while True:
        tree = Tree(store, root)
        if captures := tree.glob(f"/*{SUFFIX}"):
            yield from (_read_stored_capture(tree, path) for path in captures)
            return
        for mount, marks in _MOUNTS.items():
            if any(map(tree.glob, marks)):
                yield Collected(name, collect_copy(Tree(store, root, mount)))
                return
        paths = [path for path in tree.glob("/*") if path != "/__MACOSX" and tree.link(path) is None]
        directories = [path[1:] for path in paths if (node := tree.stat(path)) and stat.S_ISDIR(node.mode)]
        if len(directories) > 1:
            raise InvalidValue("it holds several directories and no sys; name each host's directory, as in DIRECTORY/*")
        texts = [*(posixpath.join("/", *root, path[1:]) for path in paths), *texts]
        if not directories or len(root) > DEEPEST:
            yield from _read_text(joined(Tree(store), texts), name)
            return
        root = (*root, directories[0])


def _read_stored_capture(tree: Tree, path: str) -> Collected:
    try:
        content = tree.read(path)
        if content is None:
            raise InvalidValue("it cannot be read; a capture is readable only by the user who took it")
        return _read_capture(content, path[1:].removesuffix(SUFFIX))
    except InvalidValue as error:
        raise InvalidValue(f"{path[1:]}: {error}") from error
