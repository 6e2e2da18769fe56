"""The repositories that a stack comes from: the distribution's alone, or with one of DOCA's."""

import os
import re
from typing import Dict, Mapping, NamedTuple, Tuple, Type

from ...base.finding import WHOLE_HOST, Finding, Refusal
from .compare import doca_of
from .tools.base import PackageTool, Repository, Versions

PROFILE = "doca-ofed"
# DOCA's repository has it because some distributions do not. It belongs to no stack.
DKMS = "dkms"
OLD, NEW = "old", "new"

_VENDOR_URL = re.compile(r"/repo/(doca|mlnx_ofed)/|/usr/share/doca-host")
_VENDOR_FILE = re.compile(r"(linkup-)?doca|mlnx[-_]ofed|mellanox")


class Source(NamedTuple):
    """`vendor_files` define NVIDIA's repositories, and `offered` is what those have. Both are empty for inbox."""

    tool: PackageTool
    vendor_files: Mapping[str, str]
    offered: Versions


def host_files(tool: Type[PackageTool]) -> Tuple[Dict[str, str], Dict[str, str]]:
    """The host's repository files: the distribution's and the site's, then those of DOCA and MLNX_OFED."""
    others, vendors = {}, {}
    for path, text in tool.host_files().items():
        urls = re.findall(r"(?m)^(?![ \t]*(?:#|gpgkey))[^\n]*?\b((?:https?|ftp|file|dir):/\S+)", text)
        nvidias = list(filter(_VENDOR_URL.search, urls))
        if _VENDOR_FILE.match(os.path.basename(path)) or (nvidias and nvidias == urls):
            vendors[path] = text
        elif nvidias:
            seen = f"{path} has both NVIDIA's repository and others, and Linkup must turn off only the first"
            fix = "move NVIDIA's repository to a file of its own, with a name that begins with doca"
            raise Refusal(Finding("driver-change-refused", WHOLE_HOST, seen, "a file of its own", fix))
        else:
            others[path] = text
    return others, vendors


def open_source(name: str, tool: Type[PackageTool], others: Mapping[str, str], vendors: Mapping[str, str]) -> Source:
    """The distribution's indexes are shared, so the source without `vendors` must be opened first."""
    if not vendors:
        distribution = tool(name, others)
        # A repository that is down matters only if it has a package that is needed, and that shows later.
        distribution.refresh()
        return Source(distribution, {}, {})
    alone = tool(f"{name}-alone", vendors)
    output = alone.refresh()
    offered = alone.offered() if output.ok else {}
    if not offered:
        seen = f"the repository of the {name} stack cannot be used: {output.error_text()}"
        fix = "check that the host reaches it, and that it is signed with the given key"
        if name == OLD:
            fix = f"it is the way back after a failure, so make {', '.join(vendors)} work again"
        raise Refusal(Finding("driver-repository-failed", WHOLE_HOST, seen, "a signed repository", fix))
    offered.pop(DKMS, None)
    together = tool(name, {**others, **vendors})
    together.prefer(offered)
    return Source(together, vendors, offered)


def open_doca(repository: Repository, tool: Type[PackageTool], others: Mapping[str, str]) -> Source:
    source = open_source(NEW, tool, others, {tool.OWN_FILE: tool.definition(repository)})
    has = doca_of(source.offered.get(PROFILE, ""))
    if has != repository.name:
        seen = f"{repository.url} has {has or f'no package {PROFILE}'}"
        fix = "correct the version or the repository in rdma_driver"
        raise Refusal(Finding("driver-version-unavailable", WHOLE_HOST, seen, repository.name, fix))
    source.tool.trust(repository.keys)
    return source
