"""Collects the table's evidence from a copy of a host's files: a sosreport, or a bare sysfs tree."""

import posixpath
import stat

from ...module_utils.base.finding import InvalidValue
from ...module_utils.evidence import scopes
from ...module_utils.evidence.config_space import acs_text
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Entries, Links, Texts
from ...module_utils.evidence.scopes import DEVICES, PCI
from ...module_utils.survey import TABLE
from .decoding import text_of
from .pasted import add_pasted
from .pci_listing import ADDRESS
from .tree import Tree

_SOS_COMMANDS = ("kernel/dmesg", "kernel/lsmod", "pci/lspci_-nnvv")
_SOS_PORTS = ("infiniband/ibstat", "infiniband/ibv_devinfo*")


def collect_copy(tree: Tree) -> Evidence:
    evidence = Evidence(complete=False)
    _graft_functions(tree)
    # Sysfs comes second, and so overrules what the tools printed.
    printed = _SOS_COMMANDS if tree.glob(f"{DEVICES}/*/ports/*/state") else (*_SOS_COMMANDS, *_SOS_PORTS)
    add_pasted(evidence, joined(tree, [path for name in printed for path in tree.glob(f"/sos_commands/{name}")]))
    for row in (*scopes.ROWS, *TABLE):
        if isinstance(row, Texts | Links | Entries):
            for fields in scopes.instances(evidence, row.each).values():
                for path in (path for pattern in row.paths for path in tree.glob(pattern.format(**fields))):
                    _collect_path(evidence, tree, row, path)
    # A card or a device whose directory was not copied, or whose link was lost, may be there all the same.
    functions = tree.names(PCI)
    if functions and all(scopes.function_id(evidence, pci) for pci in functions):
        evidence.searched.append(PCI)
    devices = {*tree.names(DEVICES), *(name for pci in functions for name in tree.names(f"{PCI}/{pci}/infiniband"))}
    if tree.stat(DEVICES) and all(evidence.children(f"{DEVICES}/{name}/ports") for name in devices):
        evidence.searched.append(DEVICES)
    return evidence


def joined(tree: Tree, paths: list[str]) -> str:
    return "\n\n".join(_text_or_nothing(tree.read(path) or b"") for path in paths)


def _text_or_nothing(content: bytes) -> str:
    """People put a screenshot beside their texts."""
    try:
        return text_of(content)
    except InvalidValue:
        return ""


def _graft_functions(tree: Tree) -> None:
    """Many copies hold a card's directory, and not the link to it in /sys/bus."""
    for link in tree.glob(f"{DEVICES}/*/device"):
        function = tree.resolve(link)
        if function and ADDRESS.fullmatch(function[-1]) and not tree.stat(f"{PCI}/{function[-1]}"):
            tree.graft(posixpath.join(PCI, function[-1]), function)


def _collect_path(evidence: Evidence, tree: Tree, row: Texts | Links | Entries, path: str) -> None:
    evidence.add_entry(path)
    if isinstance(row, Links):
        if (target := tree.link(path)) is not None:
            evidence.add_link(path, target)
    elif isinstance(row, Entries):
        node = tree.stat(path)
        # A plain file that stands for a device node has the permissions of whoever made the copy.
        if node and not (path.startswith("/dev/") and stat.S_ISREG(node.mode)):
            evidence.add_entry(path, stat.S_IMODE(node.mode))
    elif row.acs:
        space = tree.read(path) or b""
        evidence.add_text(path, acs_text(lambda offset, length: space[offset : offset + length]))
    elif (content := tree.read(path, row.tail)) is not None:
        # sysfs gives each file's size as a page, and tar pads it to that.
        evidence.add_text(path, row.kept(content.rstrip(b"\0")))
