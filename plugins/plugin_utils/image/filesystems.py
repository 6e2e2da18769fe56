"""Reads squashfs, ext2 to ext4 and XFS through dissect, which mounts nothing and needs no root."""

import stat
from typing import IO, Any, NamedTuple

from .errors import BadImage, dissect
from .root import Node

SQUASHFS = "squashfs"


class Inode:
    def __init__(self, inode: Any) -> None:
        self._inode = inode
        self._children: dict[str, Node] | None = None

    @property
    def mode(self) -> int:
        # A directory lists the kind of each entry, and an image's permissions are not checked.
        return int(self._inode.filetype if hasattr(type(self._inode), "filetype") else self._inode.type) | 0o755

    @property
    def link(self) -> str:
        return str(self._inode.link)

    def children(self) -> dict[str, Node]:
        if self._children is None:
            listed = self._inode.listdir() if stat.S_ISDIR(self.mode) else {}
            self._children = {name: Inode(inode) for name, inode in listed.items() if name not in (".", "..")}
        return self._children

    def open(self) -> IO[bytes]:
        file: IO[bytes] = self._inode.open()
        return file


class FileSystem(NamedTuple):
    """`kind` is the name of its kernel module, and `names` are those by which fstab may call it."""

    kind: str
    top: Node
    names: tuple[str, ...] = ()


def read_file_system(file: IO[bytes], size: int) -> FileSystem | None:
    file.seek(0)
    head = file.read(2048)
    file.seek(0)
    if head.startswith(b"hsqs"):
        require_whole(int.from_bytes(head[40:48], "little") <= size)
        return FileSystem(SQUASHFS, Inode(dissect("squashfs").SquashFS(file).root))
    if head.startswith(b"XFSB"):
        found = dissect("xfs").XFS(file)
        require_whole(found.sb.sb_dblocks * found.sb.sb_blocksize <= size)
        return FileSystem("xfs", Inode(found.root), (f"UUID={found.uuid}", f"LABEL={found.name}"))
    if head[1080:1082] == b"\x53\xef":
        found = dissect("extfs").ExtFS(file)
        require_whole(found.block_count * found.block_size <= size)
        return FileSystem("ext4", Inode(found.root), (f"UUID={found.uuid}", f"LABEL={found.volume_name}"))
    return None


def require_whole(whole: bool) -> None:
    if not whole:
        raise BadImage("it is damaged: the file is cut short. Copy it again.")
