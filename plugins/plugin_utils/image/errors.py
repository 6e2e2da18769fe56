"""How the readers of images refuse."""

import contextlib
import errno
import importlib
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from ...module_utils.base.finding import InvalidValue, Refusal

_NO_DAMAGE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ENOSPC)


class BadImage(InvalidValue):
    """The image cannot be read. The message goes after its path."""


def dissect(name: str) -> Any:
    """Imports a part of dissect, which only the extra `image` installs."""
    try:
        return importlib.import_module(f"dissect.{name}")
    except ModuleNotFoundError as error:
        install = shlex.join([sys.executable, "-m", "pip", "install", "linkup-rdma[image]"])
        raise BadImage(f"a disk or a squashfs needs the library dissect. Install it with: {install}") from error


@contextlib.contextmanager
def refusing_damage() -> Iterator[None]:
    """The libraries that parse archives and file systems answer damaged bytes with errors of any class."""
    try:
        yield
    except (InvalidValue, Refusal):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _NO_DAMAGE:
            raise BadImage(f"{error.strerror}.") from error
        raise BadImage(f"it is damaged or cannot be read ({type(error).__name__}: {str(error)[:200]}).") from error
