"""What was collected from one host, whichever way it came."""

import posixpath
from fnmatch import fnmatchcase
from typing import Dict, List, Optional, Set

from ..base.commands import Output

PCI = "/sys/bus/pci/devices"


class Evidence:
    """Paths are spelt as in the table, not as links resolve.

    Evidence is `complete` if Linkup collected it by the table. Otherwise, as in a sosreport, a file that is not here
    may well be on the host, unless one of the globs in `searched` would have found it.
    """

    def __init__(self, complete: bool) -> None:
        self.complete = complete
        self.searched: List[str] = []
        self.texts: Dict[str, str] = {}
        self.links: Dict[str, str] = {}
        self.modes: Dict[str, int] = {}
        self.outputs: Dict[str, Output] = {}
        self._children: Dict[str, Set[str]] = {}

    def add_entry(self, path: str, mode: Optional[int] = None) -> None:
        """Notes that a path exists, even if it could not be read."""
        if mode is not None:
            self.modes[path] = mode
        directory, name = posixpath.split(path)
        while name and name not in self._children.setdefault(directory, set()):
            self._children[directory].add(name)
            directory, name = posixpath.split(directory)

    def add_text(self, path: str, text: str) -> None:
        self.add_entry(path)
        self.texts[path] = text

    def add_link(self, path: str, target: str) -> None:
        self.add_entry(path)
        # The link to a PCI function names the bridges above it.
        self.links[path] = target if posixpath.dirname(path) == PCI else posixpath.basename(target.rstrip("/"))

    def add_output(self, name: str, subject: str, output: Output) -> None:
        self.outputs[f"{name} {subject}".strip()] = output

    def value(self, path: str) -> Optional[str]:
        """A one-line file such as a sysfs attribute; None if it is absent, unreadable or empty."""
        return self.texts.get(path, "").strip() or None

    def output(self, name: str, subject: str = "") -> Optional[Output]:
        """None if the command was not run. The subject is the PCI address or port name that it was run for."""
        return self.outputs.get(f"{name} {subject}".strip())

    def children(self, directory: str) -> List[str]:
        return sorted(self._children.get(directory, ()))

    def leaves(self) -> List[str]:
        """Every path that has nothing below it."""
        paths = (posixpath.join(directory, name) for directory, names in self._children.items() for name in names)
        return [path for path in paths if path not in self._children]

    def texts_in(self, directory: str) -> Dict[str, str]:
        paths = (f"{directory}/{name}" for name in self.children(directory))
        return {path: self.texts[path] for path in paths if path in self.texts}

    def exists(self, path: str) -> Optional[bool]:
        """None where the evidence cannot tell."""
        directory, name = posixpath.split(path)
        if name in self._children.get(directory, ()):
            return True
        return False if self.was_searched(path) else None

    def was_searched(self, path: str) -> bool:
        """Whether this file or directory would be here if the host had it."""
        if self.complete:
            return True
        names = path.split("/")
        globs = (pattern.split("/") for pattern in self.searched)
        return any(len(names) <= len(glob) and all(map(fnmatchcase, names, glob)) for glob in globs)
