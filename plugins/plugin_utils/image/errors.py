"""How the readers of images refuse."""

import contextlib
import errno
import importlib
from collections.abc import Iterator
from typing import Any

from ...module_utils.finding import InvalidValue, Refusal

_NO_DAMAGE = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ENOSPC)


class BadImage(InvalidValue):
    """The image cannot be read. The message goes after its path."""


def optional_reader(name: str) -> Any:
    """Loaded only for its format. A collection that ansible-galaxy installed comes without it."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise BadImage(f"this format needs {name}. Install Linkup with pip, which brings it.") from error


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
