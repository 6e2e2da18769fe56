"""Calls into a C library that reports errors the way libibverbs and librdmacm do."""

import ctypes
from typing import Any, Callable

from .failures import call_failed

# Told the name of each call before it is made, so that a hang or a crash can be placed.
Note = Callable[[str], None]


class Library:
    """Integers are passed as C's int, so a pointer must be a c_void_p or a byref."""

    def __init__(self, name: str, note: Note) -> None:
        self.note = note
        note(f"loading {name}")
        self._library = ctypes.CDLL(name, use_errno=True)

    def has(self, function: str) -> bool:
        return hasattr(self._library, function)

    def attempt(self, function: str, *arguments: Any, returns: Any = ctypes.c_int) -> Any:
        self.note(function)
        pointer = getattr(self._library, function)
        pointer.restype = returns
        ctypes.set_errno(0)
        return pointer(*arguments)

    def call(self, function: str, *arguments: Any) -> None:
        """For a function that returns 0, or else an error number or -1."""
        status = self.attempt(function, *arguments)
        if status:
            raise call_failed(function, status if status > 0 else ctypes.get_errno())

    def create(self, function: str, *arguments: Any) -> ctypes.c_void_p:
        """For a function that returns a pointer, or else NULL."""
        address = self.attempt(function, *arguments, returns=ctypes.c_void_p)
        if not address:
            raise call_failed(function, ctypes.get_errno())
        return ctypes.c_void_p(address)


def view(structure: Any, pointer: ctypes.c_void_p) -> Any:
    return structure.from_address(pointer.value)
