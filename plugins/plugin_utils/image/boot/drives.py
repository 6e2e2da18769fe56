"""Gives QEMU the image's root as read-only drives."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from ....module_utils.base.commands import Output
from ..compression import decompressed
from ..disk import Disk
from ..filesystems import SQUASHFS
from ..formats import Image
from .tools import cannot_boot, required

_UNCOMPRESSED = ("-noI", "-noD", "-noF", "-no-xattrs", "-no-duplicates", "-mem", "128M", "-quiet", "-no-progress")


class Drive(NamedTuple):
    """`directory` is where the file system of that `kind` is mounted, and `node` describes it to -blockdev."""

    directory: str
    kind: str
    node: dict[str, Any]

    def option(self, name: str) -> str:
        return json.dumps({**self.node, "node-name": name, "read-only": True})


def drives_of(image: Image, scratch: Path) -> list[Drive]:
    if image.disk:
        return _volumes(image.path, image.disk)
    packed = scratch / "root.squashfs"
    _pack(image, packed)
    return [Drive("", SQUASHFS, {"driver": "raw", "file": _file(packed)})]


def _file(path: Path) -> dict[str, Any]:
    return {"driver": "file", "filename": str(path.resolve())}


def _volumes(path: Path, disk: Disk) -> list[Drive]:
    whole = {"driver": "qcow2", "backing": None, "file": _file(path)} if disk.format == "qcow2" else _file(path)
    drives = []
    for directory, volume in disk.mounts.items():
        if volume.extent is None:
            raise cannot_boot(
                f"/{directory} is on a logical volume that is not in one piece", "boot a tar of its files"
            )
        offset, size = volume.extent
        node = {"driver": "raw", "offset": offset, "size": -(-size // 512) * 512, "file": whole}
        drives.append(Drive(directory, volume.system.kind, node))
    return drives


def _pack(image: Image, packed: Path) -> None:
    """mksquashfs keeps a tar's owners and links without unpacking it, and so without root."""
    is_directory = image.path.is_dir()
    if is_directory:
        # Unpacked by an ordinary user, a setuid program such as mount would lose root's rights.
        owners = ["-all-root"] if os.stat(image.path).st_uid else []
        mounted = [os.path.join(image.directory, name, "*") for name in ("proc", "sys", "dev")]
        arguments = [str(image.path.resolve()), str(packed), *_UNCOMPRESSED, *owners, "-wildcards", "-e", *mounted]
    else:
        arguments = ["-", str(packed), "-tar", *_UNCOMPRESSED]
    argv = [required("mksquashfs", "squashfs-tools"), *arguments]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0) as packer:
            try:
                assert packer.stdin
                if not is_directory:
                    with image.path.open("rb") as file, contextlib.suppress(BrokenPipeError):
                        shutil.copyfileobj(decompressed(file), packer.stdin)
                packer.communicate()
            finally:
                packer.kill()
        log.seek(0)
        output = Output(packer.returncode, log.read(), "")
    if not output.ok:
        raise cannot_boot(f"mksquashfs could not pack the root: {output.error_text()}", "fix this error")
