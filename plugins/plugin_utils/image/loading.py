"""Says whether an image loads the verbs modules at boot. The cards' own drivers are loaded by their PCI ids."""

import posixpath
from collections.abc import Iterator, Sequence

from ...module_utils.drivers.boot import LIST_FOLDERS, RDMA_CORE_LISTS, RDMA_CORE_UNIT
from ...module_utils.drivers.stack import BOOT_MODULES_FILE, CORE_MODULES
from ...module_utils.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ...module_utils.kernels.evidence import Kernel
from ...module_utils.survey.evidence import Evidence
from ...module_utils.survey.rows import Texts
from . import units

_DEBIAN_LIST = "/etc/modules"

ROWS = (Texts((*(f"{folder}/*.conf" for folder in LIST_FOLDERS), _DEBIAN_LIST, *RDMA_CORE_LISTS)),)


def not_loaded_at_boot(evidence: Evidence, kernels: Sequence[Kernel]) -> Iterator[Finding]:
    # These are the vendor's loader and EL 7's, and both load all three.
    if units.enabled(evidence, "openibd") or units.enabled(evidence, "rdma"):
        return
    listed = {
        line.split()[0].replace("-", "_") for text in _lists(evidence) for line in text.splitlines() if line.split()
    }
    unlisted = [
        name for name in CORE_MODULES if name not in listed and any(name not in kernel.built_in for kernel in kernels)
    ]
    if unlisted:
        seen = f"nothing loads {', '.join(unlisted)} at boot"
        fix = f"list them in {BOOT_MODULES_FILE}, or install rdma-core"
        severity = ERROR if "ib_uverbs" in unlisted else WARNING
        yield Finding("rdma-driver-not-loaded", WHOLE_HOST, seen, "the verbs modules loaded at boot", fix, severity)


def _lists(evidence: Evidence) -> Iterator[str]:
    if not units.masked(evidence, "systemd-modules-load"):
        # A file hides those of the same name in the earlier folders.
        paths = {name: posixpath.join(folder, name) for folder in LIST_FOLDERS for name in evidence.children(folder)}
        yield from (evidence.texts.get(path, "") for path in (*paths.values(), _DEBIAN_LIST))
    if evidence.exists(f"/lib/systemd/system/{RDMA_CORE_UNIT}.service") and not units.masked(evidence, RDMA_CORE_UNIT):
        yield from (evidence.texts.get(path, "") for path in RDMA_CORE_LISTS)
