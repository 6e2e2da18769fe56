"""Reads the host's RDMA software: packages, kernel modules, verbs and limits."""

import posixpath
import re
from typing import Dict, List, NamedTuple, Optional

from ...devices import kernel_modules, memlock, packages
from ...devices.kernel_modules import Modules
from ...devices.memlock import Memlock
from ...devices.survey import FactReader
from ...devices.system import System
from ...evidence.evidence import Evidence
from ...evidence.rows import Command, Entries, Texts
from . import daemons, naming

BOOT_MODULES_FILE = "/etc/modules-load.d/linkup.conf"
MANAGED_FILES = (BOOT_MODULES_FILE, memlock.LOGIN_FILE, memlock.SERVICE_FILE)

_PROVIDER_DIRECTORIES = ("/usr/lib/*/libibverbs", "/usr/lib64/libibverbs", "/usr/lib/libibverbs")
_VERBS = "/sys/class/infiniband_verbs"
_UMAD = "/sys/class/infiniband_mad/abi_version"
_TOOLS = {"mstflint": "mstflint", "flint": "mft"}

_STORED_ROWS = (
    *packages.ROWS,
    *memlock.ROWS,
    *naming.ROWS,
    Texts((BOOT_MODULES_FILE,)),
    Entries(("/etc/libibverbs.d/*.driver", *(f"{path}/lib*.so" for path in _PROVIDER_DIRECTORIES))),
    # Before rdma-core, as in MLNX_OFED 4, providers lay beside all other libraries.
    Entries(("/usr/lib64/lib*-rdmav2.so", "/usr/lib/lib*-rdmav2.so")),
    Entries(tuple(f"{directory}/{tool}" for directory in ("/usr/bin", "/usr/local/bin") for tool in _TOOLS)),
)
# What is on disk, and so in an image too.
STORED_ROWS = (*kernel_modules.STORED_ROWS, *_STORED_ROWS)
ROWS = (
    # These filter Linkup's own files too, which the later rows then read whole.
    *kernel_modules.ROWS,
    *memlock.BOOT_ROWS,
    *daemons.ROWS,
    *_STORED_ROWS,
    Texts((f"{_VERBS}/uverbs*/ibdev", _UMAD)),
    Entries(("/dev/infiniband/*",)),
    Command("service-memlock", ("systemctl",), ("show", "-p", "DefaultLimitMEMLOCK")),
)


class Verbs(NamedTuple):
    """`devices` gives each RDMA device's node in /dev/infiniband, and `nodes` each node's permissions in octal."""

    devices: Optional[Dict[str, str]] = None
    nodes: Optional[Dict[str, str]] = None
    providers: Optional[List[str]] = None
    umad: Optional[bool] = None


class Stack(NamedTuple):
    packages: Optional[List[str]] = None
    firmware_tools: Optional[List[str]] = None
    modules: Modules = Modules()
    verbs: Verbs = Verbs()
    memlock: Memlock = Memlock()
    managed_files: Optional[Dict[str, str]] = None
    listed_at_boot: Optional[List[str]] = None
    service_memlock_at_boot: Optional[int] = None
    limited_daemons: Optional[List[daemons.Daemon]] = None
    device_naming: naming.Naming = naming.Naming()


def read_stack(evidence: Evidence, system: System) -> Stack:
    tools = {
        suite
        for tool, suite in _TOOLS.items()
        if evidence.exists(f"/usr/bin/{tool}") or evidence.exists(f"/usr/local/bin/{tool}")
    }
    knows_boot = evidence.was_searched(memlock.SYSTEMD_FILES[-1])
    return Stack(
        packages=packages.read_installed(evidence, system),
        firmware_tools=sorted(tools) if evidence.was_searched("/usr/bin/mstflint") else None,
        modules=kernel_modules.read_modules(evidence, system),
        verbs=_read_verbs(evidence),
        memlock=memlock.read_memlock(evidence),
        managed_files={path: evidence.texts[path] for path in MANAGED_FILES if path in evidence.texts},
        listed_at_boot=kernel_modules.read_listed(evidence),
        service_memlock_at_boot=memlock.read_memlock_at_boot(evidence).service if knows_boot else None,
        limited_daemons=daemons.read_limited(evidence),
        device_naming=naming.read_naming(evidence),
    )


def _read_verbs(evidence: Evidence) -> Verbs:
    owners = {node: evidence.value(f"{_VERBS}/{node}/ibdev") for node in evidence.children(_VERBS)}
    nodes = {
        posixpath.basename(path): f"{mode:04o}"
        for path, mode in evidence.modes.items()
        if path.startswith("/dev/infiniband/")
    }
    libraries = {name for path in evidence.modes for name in re.findall(r"/lib(\w+)-rdmav[0-9]+\.so$", path)}
    configured = {posixpath.splitext(name)[0] for name in evidence.children("/etc/libibverbs.d")}
    # Most ways of copying a tree lose its device nodes, and some lose what links lead to.
    knows_owners = all(owners.values()) if owners else evidence.was_searched(_VERBS)
    knows_nodes = evidence.was_searched("/dev/infiniband") or any(name.startswith("uverbs") for name in nodes)
    knows_providers = evidence.was_searched("/etc/libibverbs.d/any.driver") or (libraries and configured)
    return Verbs(
        devices={device: node for node, device in owners.items() if device} if knows_owners else None,
        nodes=nodes if knows_nodes else None,
        providers=sorted(libraries & configured) if knows_providers else None,
        umad=evidence.exists(_UMAD),
    )


DRIVER_FACTS = FactReader("drivers", Stack, ROWS, lambda evidence, survey: read_stack(evidence, survey.system))
