"""Opens an image of any format as a root. The format is detected from the content, not from the name."""

import contextlib
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...module_utils.evidence.rows import Row, Texts
from .archive import MOST_BYTES, Budget, Keep, Tree, read_members
from .compression import decompressed, is_compressed
from .container import apply_layers, is_container, is_manifest
from .disk import Disk, read_disk
from .errors import BadImage, refusing_damage
from .root import DirectoryNode, Root

_FORMATS = "a directory, a tar (plain, gzip, xz or zstd), a container image archive, a squashfs, or a raw or qcow2 disk"


class Image(NamedTuple):
    """`directory` is where the root lies in a tar or a directory that wraps it."""

    path: Path
    root: Root
    container: bool = False
    disk: Disk | None = None
    directory: str = ""


@contextlib.contextmanager
def open_image(path: Path, rows: Iterable[Row]) -> Iterator[Image]:
    """`rows` says which files will be read, so that an archive is gone through only once."""
    with contextlib.ExitStack() as files:
        with refusing_damage():
            image = _open(path, _named_by(rows), files)
            if not image.root.find("etc") or not (image.root.find("usr") or image.root.find("lib")):
                raise BadImage("it holds no Linux root: there is no etc with a usr beside it.")
        yield image


def _open(path: Path, keep: Keep, files: contextlib.ExitStack) -> Image:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        root = Root(DirectoryNode(str(path.resolve())))
        # A directory has no size against which the growth of its layers could be measured.
        size = MOST_BYTES
    elif stat.S_ISREG(status.st_mode):
        file = files.enter_context(path.open("rb"))
        head = decompressed(file).read(512)
        file.seek(0)
        is_tar = head[257:262] == b"ustar"
        if not is_tar:
            if is_compressed(file.peek()):
                raise BadImage("it is compressed, and holds no tar. If it holds a disk, decompress it first.")
            disk = read_disk(file)
            if disk is None:
                raise BadImage(f"it is not {_FORMATS}.")
            return Image(path, disk.root, disk=disk)
        size = status.st_size
        budget = Budget(size)
        tree = Tree(budget)
        tree.add(read_members(file, lambda *member: keep(*member) or is_manifest(*member), budget))
        root = tree.root
    else:
        raise BadImage(f"it is not {_FORMATS}. Save it to a file first.")

    if is_container(root):
        return Image(path, apply_layers(root, keep, Budget(size), files), container=True)
    wrappers = [(name, node) for name, node in root.top.children().items() if stat.S_ISDIR(node.mode)]
    if len(wrappers) == 1 and not root.find("etc"):
        return Image(path, Root(wrappers[0][1]), directory=wrappers[0][0])
    return Image(path, root)


def _named_by(rows: Iterable[Row]) -> Keep:
    """By their endings, since /lib is usually /usr/lib, and a library's link leads to a longer name beside it."""
    paths = [path.removeprefix("/usr") for row in rows if isinstance(row, Texts) for path in row.paths]
    endings = [re.escape(path).replace(r"\*", "[^/]*").replace(r"\[0\-9\]", "[0-9]") for path in paths]
    # re compiles it at its first use, which a directory is spared.
    pattern = "|".join(ending if r"\.so\." in ending else rf"{ending}\Z" for ending in endings)
    return lambda path, size: bool(re.search(pattern, f"/{path}"))
