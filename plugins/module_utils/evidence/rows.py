"""The kinds of row in the table of evidence. A row is plain data, so that Python and sh can both collect it."""

import re
from typing import NamedTuple, Optional, Tuple, Union

# What a row is repeated for, and the fields that it may then use in its paths and arguments (str.format).
HOST = "host"  # once: {kernel}
FUNCTION = "function"  # each PCI function that is a known card or has an RDMA device: {pci}
MAYBE_NVSWITCH = "maybe-nvswitch"  # each ConnectX-7 function: {pci}. The other scopes leave out those that are.
FLASH = "flash"  # function 0 of each Mellanox card that is no virtual function: {pci}
LINKED_IB_PORT = "linked-ib-port"  # each InfiniBand port that is not DOWN: {device} {port}
MAYBE_GPU = "maybe-gpu"  # each PCI function from a maker of GPUs: {pci}
GPU_HOST = "gpu-host"  # once, if there is such a function: {kernel}
GPU_BRIDGE = "gpu-bridge"  # on such a host, each bridge above a MAYBE_GPU or a FUNCTION: {pci}


class Texts(NamedTuple):
    """Files to read. Paths are shell globs. `lines` keeps only the lines that match, in both Python and grep -E.

    Of a log, only the last `tail` bytes are read. Of a `binary` file, only the matches themselves are kept.
    With `hides_keys`, secret keys are replaced before the text leaves the host.
    With `acs`, the file is a PCI configuration space, of which only the ACS control register is kept.
    """

    paths: Tuple[str, ...]
    each: str = HOST
    lines: Optional[str] = None
    tail: Optional[int] = None
    binary: bool = False
    hides_keys: bool = False
    acs: bool = False

    def kept(self, content: bytes) -> str:
        text = content.decode(errors="replace")
        if self.binary:
            return "".join(f"{match.group()}\n" for match in re.finditer(self.lines or "", text))
        return kept_lines(text, self.lines)


class Links(NamedTuple):
    """Symbolic links, of which the last part of the target is kept. Of a PCI function's link, the whole is."""

    paths: Tuple[str, ...]
    each: str = HOST


class Entries(NamedTuple):
    """Files, directories and device nodes, of which only the presence and the permissions are kept."""

    paths: Tuple[str, ...]
    each: str = HOST


class Command(NamedTuple):
    """A read-only command, run with the first of `programs` that is installed.

    One with a `topic` is slow or touches the card, and runs only when that topic is asked for.
    `lines` filters its standard output. If a line of its output matches `stops`, in both Python and grep -E, the later
    commands of its topic are not run for that subject. A later command of the same name replaces its output.
    One with `needs` runs only if a line of an earlier command of its topic, for that subject, matches that.
    One that must run `alone` never runs for two subjects at once. `hides_keys` is as for Texts.

    `only_with` are globs. If none matches, the command has nothing to report, and a collector may leave it out.
    """

    name: str
    programs: Tuple[str, ...]
    arguments: Tuple[str, ...]
    each: str = HOST
    topic: Optional[str] = None
    timeout: int = 20
    lines: Optional[str] = None
    stops: Optional[str] = None
    alone: bool = False
    needs: Optional[str] = None
    hides_keys: bool = False
    only_with: Tuple[str, ...] = ()


Row = Union[Texts, Links, Entries, Command]


def kept_lines(text: str, lines: Optional[str]) -> str:
    if lines is None:
        return text
    # A log that was truncated under its writer has NULs.
    return "".join(f"{line}\n" for line in filter(re.compile(lines).search, text.replace("\0", "").split("\n")))
