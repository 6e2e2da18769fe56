"""A RoCE port in a VRF cannot reach its own address on most kernels, which look for it as for a neighbour's."""

import glob
import re
from typing import List

from ...base.commands import run
from ...base.finding import WARNING, Refusal
from .children import read_within
from .failures import failure


def interfaces_in_vrfs(timeout: float) -> List[str]:
    """Only netlink tells a VRF from another master, so `ip` is asked, but only if some interface has a master."""
    if not glob.glob("/sys/class/net/*/master"):
        return []
    argv = ("ip", "-d", "-o", "link", "show")
    listed = read_within(timeout, "the network interfaces", lambda: run(argv, timeout=None).stdout)
    return re.findall(r"^[0-9]+: ([^\s@:]+).* vrf_slave ", listed, re.MULTILINE)


def needs_peer(interface: str) -> Refusal:
    seen = f"{interface} is in a VRF, where the port cannot reach its own address"
    fix = "run linkup.rdma.validate with another host of its network, and without rdma_probe_level: quick"
    return failure("probe-needs-peer", seen, "bytes moved through the port", fix, WARNING)
