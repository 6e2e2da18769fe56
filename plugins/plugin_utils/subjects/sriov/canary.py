"""A new number of virtual functions as a change that a canary proves."""

from collections.abc import Iterator

from ....module_utils.devices.ports import Port
from ....module_utils.subjects.sriov.api import SRIOV_FACTS
from ....module_utils.subjects.sriov.compare import Work
from ...core.cluster import Host
from ...core.pending import CanaryKey, CanaryResult, Health
from .api import vfs_wanted_on


def keys_of(work: Work) -> dict[CanaryKey, str]:
    """The old VFs are gone before the kernel says whether it has room for the new ones."""
    wanted, way_back = work.wanted, f"set vfs: {len(work.function.vfs)} in rdma_ports"
    return {_key(wanted.port, wanted.number): way_back} if work.new_count and wanted.number else {}


def results(host: Host) -> Iterator[CanaryResult]:
    """For the VFs that Linkup has made and set up during this boot."""
    for wanted in vfs_wanted_on(host):
        function = SRIOV_FACTS.of(host.survey).functions.get(wanted.pci)
        if function and function.vfs and function.applied:
            cards = [wanted.port.card or wanted.pci]
            yield CanaryResult(_key(wanted.port, len(function.vfs)), Health.RUNNING, cards=cards)


def _key(port: Port, count: int) -> CanaryKey:
    return CanaryKey((port.psid or "").upper() or port.model or "unknown cards", f"vfs-{count}", f"{count} VFs")
