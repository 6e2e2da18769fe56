"""The contract between controller and host: what a module is asked, what it changed, and what it answers."""

from typing import Generic, NamedTuple, Type, TypeVar

Args = TypeVar("Args")
Result = TypeVar("Result")

# The actions that many subjects share. A subject names its others in its api.py.
WRITE = "write"
REMOVE = "remove"


class Change(NamedTuple):
    """One thing that a module did or would do. Code looks at `action` and `target`; `text` is for people alone."""

    action: str
    target: str
    text: str

    def __str__(self) -> str:
        return self.text


class Upload(NamedTuple):
    """A file on the controller. The module is given the path of a copy on the host, which lasts for its step."""

    path: str


class Nothing(NamedTuple):
    """The arguments of an operation that takes none, or the result of one that returns only its changes."""


class Operation(Generic[Args, Result]):
    """One kind of run of a module. Both types are NamedTuples.

    The fields of `args` are options of the module; one that is None is left to the module's default. Each field of
    `result` has a default, since a module that fails returns only what it had by then.
    An operation that is `read_only` needs no lock on the host.
    """

    def __init__(self, module: str, args: Type[Args], result: Type[Result], *, read_only: bool = False) -> None:
        self.module, self.args, self.result, self.read_only = module, args, result, read_only

    def __eq__(self, other: object) -> bool:
        # By value, since steps and results pass between processes.
        return isinstance(other, Operation) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.module)

    def __repr__(self) -> str:
        return f"Operation({self.module!r}, {self.args.__name__})"
