"""What Linkup asks of a package manager when it changes the stack."""

import abc
import glob
import os
import shutil
from typing import ClassVar, Collection, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ....base.commands import Output, run
from ....base.files import read_text, replace_file
from ....base.finding import WHOLE_HOST, Finding, Refusal
from ....maintenance.stack_record import DIRECTORY

CACHE = f"{DIRECTORY}/cache"
# It burns each card's firmware while it is being installed.
UPDATER = "mlnx-fw-updater"

Versions = Dict[str, str]


class Repository(NamedTuple):
    """One of DOCA's repositories. `keys` are paths. `suite` is the directory of a Debian repository's index."""

    name: str
    url: str
    keys: Sequence[str]
    suite: str = "./"


class Request(NamedTuple):
    """A package to `install` has its exact version, or None to leave that to the package manager."""

    install: Mapping[str, Optional[str]]
    remove: Sequence[str] = ()


class Transaction(NamedTuple):
    """What a request would do. `installs` includes upgrades and downgrades."""

    installs: Versions
    removes: List[str]


class Unresolvable(Exception):
    """The package manager found no way to meet a request. The argument is its error text."""


class PackageTool(abc.ABC):
    """A package manager that sees only the given repository files, and has a cache of its own.

    The host's own configuration gets NVIDIA's repository only after the change. Until then, a routine upgrade
    could take libraries from it, and leave half of each stack.
    """

    # Globs of the host's repository files, and the files of which one shows that a URL is a repository.
    REPOSITORY_FILES: ClassVar[Tuple[str, ...]]
    INDEXES: ClassVar[Tuple[str, ...]]
    # Where Linkup's own definition of DOCA's repository goes.
    OWN_FILE: ClassVar[str]

    def __init__(self, name: str, files: Mapping[str, str]) -> None:
        """`files` has the text of each repository file, by its path on the host."""
        self.directory = f"{CACHE}/views/{name}"
        self.files = files
        shutil.rmtree(self.directory, ignore_errors=True)
        os.makedirs(self.repositories)
        for number, path in enumerate(files):
            # A file may hold a password.
            replace_file(f"{self.repositories}/{number}-{os.path.basename(path)}", files[path], 0o600)

    @property
    def repositories(self) -> str:
        return f"{self.directory}/repositories"

    @classmethod
    def host_files(cls) -> Dict[str, str]:
        paths = (path for pattern in cls.REPOSITORY_FILES for path in sorted(glob.glob(pattern)))
        return {path: read_text(path) or "" for path in paths}

    @staticmethod
    @abc.abstractmethod
    def installed() -> Versions:
        """Includes the packages that an interrupted run left half installed."""

    @staticmethod
    @abc.abstractmethod
    def paths_of(names: Collection[str]) -> List[str]:
        """The files and directories of these installed packages."""

    @staticmethod
    @abc.abstractmethod
    def unpack(package_file: str, directory: str) -> None:
        """Runs none of the package's scripts."""

    @staticmethod
    @abc.abstractmethod
    def definition(repository: Repository) -> str:
        """The text of OWN_FILE."""

    @classmethod
    def pin_files(cls, definition: str, installed: Versions, offered: Versions) -> Dict[str, str]:
        """The files that keep the host on these `installed` packages of the repository."""
        return {cls.OWN_FILE: definition}

    def trust(self, keys: Sequence[str]) -> None:  # noqa: B027
        """For a tool that does not take the keys from a repository's file."""

    def prefer(self, versions: Versions) -> None:  # noqa: B027
        """For a tool whose repositories have no priority: makes dependencies resolve to these versions."""

    @abc.abstractmethod
    def refresh(self) -> Output: ...

    @abc.abstractmethod
    def offered(self, names: Optional[Collection[str]] = None) -> Versions:
        """The version that the repositories would give of each of these packages, or of all."""

    @abc.abstractmethod
    def simulate(self, request: Request) -> Transaction:
        """Raises Unresolvable."""

    @abc.abstractmethod
    def download(self, request: Request) -> Output:
        """Fetches the packages and checks their signatures, and installs nothing."""

    @abc.abstractmethod
    def package_file(self, name: str, version: str) -> str:
        """The path of a package that `download` has checked."""

    @abc.abstractmethod
    def commit_command(self, request: Request) -> List[str]: ...

    def recover(self) -> None:  # noqa: B027
        """Finishes what an interrupted run left, for a tool that otherwise refuses to work."""

    def tidy(self, names: Collection[str]) -> None:  # noqa: B027
        """Removes what the earlier versions of these packages left, and would still act at boot."""


def output_of(argv: Sequence[str]) -> str:
    """Runs a command that only reads, and whose failure leaves no way on."""
    output = run(argv, timeout=None)
    if not output.ok:
        seen = f"{argv[0]} failed: {output.error_text()}"
        raise Refusal(Finding("step-failed", WHOLE_HOST, seen, "an answer", "fix that on the host, and run again"))
    return output.stdout
