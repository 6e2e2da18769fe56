"""Copies out of the image a kernel, and the modules with which it reaches the root."""

from collections.abc import Iterable
from pathlib import Path

from ....module_utils.base.finding import Refusal
from ....module_utils.image.guest import boot_failed
from ....module_utils.subjects.kernel.installed import MODULES, Kernel, module_name
from ..compression import decompressed
from ..errors import BadImage
from ..root import Node, Root
from .tools import cannot_boot

_LARGEST_FILE = 256 << 20
# ext4 and XFS ask for this checksum by its name, which no line of modules.dep shows.
_CHECKSUM = "crc32c_generic"


class ModuleIndex:
    """All of a kernel's modules, where Kernel has only those of RDMA."""

    def __init__(self, root: Root, kernel: Kernel) -> None:
        self._root, self._kernel = root, kernel
        self._directory = f"{MODULES}/{kernel.release}/"
        text = (root.text(f"{self._directory}modules.dep") or "").replace(self._directory, "")
        lines = filter(None, (line.replace(":", " ").split() for line in text.splitlines()))
        self._listed = {module_name(line[0]): line for line in lines}
        self._built_in = set(map(module_name, (root.text(f"{self._directory}modules.builtin") or "").split()))

    def lacking(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self._listed and name not in self._built_in]

    def copy_out(self, names: Iterable[str], image: Path, modules: Path) -> None:
        """The modules are decompressed, and numbered in the order in which they load."""
        if not self._kernel.image:
            raise cannot_boot(f"the image has the modules of {self._kernel.release} and no vmlinuz", "add it to /boot")
        modules.mkdir()
        paths = dict.fromkeys(path for name in (_CHECKSUM, *names) for path in self._listed.get(name, [])[::-1])
        copies = {modules / f"{number:03}.ko": self._file(self._directory + path) for number, path in enumerate(paths)}
        copies[image] = self._file(self._kernel.image)
        # In the order in which they lie, so that a compressed archive is gone through only once more.
        for target, node in sorted(copies.items(), key=lambda copy: getattr(copy[1], "offset", 0)):
            with node.open() as file:
                content = (file if target == image else decompressed(file)).read(_LARGEST_FILE + 1)
            if len(content) > _LARGEST_FILE:
                raise BadImage(f"a file of kernel {self._kernel.release} has more than {_LARGEST_FILE:,} bytes.")
            target.write_bytes(content)

    def _file(self, path: str) -> Node:
        node = self._root.file(path)
        if node is None:
            raise Refusal(boot_failed(f"there is no {path}", "install the kernel again"))
        return node
