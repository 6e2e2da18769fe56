"""Switches the ports of an mlx4 card through its driver."""

import errno
from typing import Dict, Mapping

from ...base.files import read_text
from ...evidence.scopes import PCI
from .compare import setting


def switch(pci: str, wanted: Mapping[int, str]) -> Dict[int, int]:
    """Gives the error number for each port that did not take its type; the card is then left as it was."""
    before = {port: _read(pci, port) for port in wanted}
    refused = _write_all(pci, wanted)
    if refused:
        # This also clears the refused request, which the driver would apply along with the next one.
        _write_all(pci, before)
    return refused


def _write_all(pci: str, types: Mapping[int, str]) -> Dict[int, int]:
    # Older kernels refuse Ethernet on port 1 beside InfiniBand on port 2. A card that wants both ports alike refuses
    # the first write, but remembers it and applies it with the second. So only what is read back counts.
    errors = {}
    for port in sorted(types, reverse=types[1] == "eth"):
        try:
            with open(_path(pci, port), "w", encoding="ascii") as file:
                file.write(types[port] + "\n")
        except OSError as error:
            errors[port] = error.errno or errno.EIO
    return {port: errors.get(port, errno.EOPNOTSUPP) for port in types if _read(pci, port) != types[port]}


def _read(pci: str, port: int) -> str:
    return setting(read_text(_path(pci, port)) or "unknown")


def _path(pci: str, port: int) -> str:
    return f"{PCI}/{pci}/mlx4_port{port}"
