"""How to reach one host over SSH."""

from typing import NamedTuple


class Become(NamedTuple):
    command: tuple[str, ...]
    user: str
    password: str | None = None


class Login(NamedTuple):
    """`options` are those that Ansible would give ssh. A local host has no address."""

    host: str
    address: str | None
    options: tuple[str, ...] = ()
    password: str | None = None
    become: Become | None = None
