"""How the readers of images refuse."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

from ...module_utils.finding import InvalidValue, Refusal


class BadImage(InvalidValue):
    """The image cannot be read. The message goes after its path."""


def optional_reader(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise BadImage(f"this format needs {name}. Install it with: pip install 'linkup-rdma[image]'") from error


@contextlib.contextmanager
def refusing_damage() -> Iterator[None]:
    """The libraries that parse archives and file systems answer damaged bytes with errors of any class."""
    try:
        yield
    except (InvalidValue, Refusal):
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise BadImage(f"{error.strerror or error}.") from error
    except Exception as error:
        raise BadImage(f"it is damaged or cannot be read ({type(error).__name__}: {str(error)[:200]}).") from error
