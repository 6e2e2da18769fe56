"""Says whether an image loads the verbs modules at boot. The cards' own drivers are loaded by their PCI ids."""

import posixpath
from collections.abc import Iterator, Sequence

from ...module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ...module_utils.base.hardware import FAMILIES
from ...module_utils.devices.kernel_modules import CORE_MODULES, LIST_DIRECTORIES, RDMA_CORE_LISTS, RDMA_CORE_UNIT
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Texts
from ...module_utils.subjects.drivers.facts import BOOT_MODULES_FILE
from ...module_utils.subjects.kernel.installed import Kernel, module_name
from . import units

_DEBIAN_LIST = "/etc/modules"

ROWS = (Texts((*(f"{directory}/*.conf" for directory in LIST_DIRECTORIES), _DEBIAN_LIST, *RDMA_CORE_LISTS)),)


def not_loaded_at_boot(evidence: Evidence, kernels: Sequence[Kernel], families: Sequence[str]) -> Iterator[Finding]:
    # These are the vendor's loader and EL 7's, and each loads all the verbs modules.
    if units.enabled(evidence, "openibd") or units.enabled(evidence, "rdma"):
        return
    listed = {
        line.split()[0].replace("-", "_") for text in _lists(evidence) for line in text.splitlines() if line.split()
    }
    # A card's driver brings ib_uverbs with it, in all but old kernels.
    listed.update(name for family in families for name in FAMILIES[family].modules)
    loaded = [_loaded(kernel, listed) for kernel in kernels]
    unlisted = [name for name in CORE_MODULES if any(name not in modules for modules in loaded)]
    if unlisted:
        seen = f"nothing loads {', '.join(unlisted)} at boot"
        fix = f"list them in {BOOT_MODULES_FILE}, or install rdma-core"
        severity = ERROR if "ib_uverbs" in unlisted else WARNING
        yield Finding("rdma-driver-not-loaded", WHOLE_HOST, seen, "the verbs modules loaded at boot", fix, severity)


def _loaded(kernel: Kernel, names: set[str]) -> set[str]:
    dependencies = (module_name(path) for name in names for path in (kernel.listed or {}).get(name, ()))
    return {*names, *dependencies, *kernel.built_in}


def _lists(evidence: Evidence) -> Iterator[str]:
    if not units.masked(evidence, "systemd-modules-load"):
        # A file hides those of the same name in the earlier directories.
        paths = {
            name: posixpath.join(directory, name)
            for directory in LIST_DIRECTORIES
            for name in evidence.children(directory)
        }
        yield from (evidence.texts.get(path, "") for path in (*paths.values(), _DEBIAN_LIST))
    if units.installed(evidence, RDMA_CORE_UNIT) and not units.masked(evidence, RDMA_CORE_UNIT):
        yield from (evidence.texts.get(path, "") for path in RDMA_CORE_LISTS)
