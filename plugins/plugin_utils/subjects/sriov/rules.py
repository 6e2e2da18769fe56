"""Reports virtual functions that are missing or wrong, and that a guest could not use."""

from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, Finding
from ....module_utils.devices.vfs import WantedVfs, wanted_vfs
from ....module_utils.maintenance.vfs import SUBJECT
from ....module_utils.subjects.sriov.compare import MISMATCH, Work, mismatch, spell
from ...core.cluster import Cluster, Host
from ...core.reapply import REAPPLY_FACTS, not_persistent
from .api import vfs_wanted_on
from .obstacles import coming_mode, unserved, work_or_obstacle
from .plan import entry_of, stored_requests


def wrong_vfs(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    for host in cluster.hosts.values():
        stated, done = vfs_wanted_on(host), []
        for wanted in (*stated, *_only_stored(host, stated)):
            if coming_mode(host, wanted) and not unserved(cluster, host, wanted):
                # The wrong mode is the fault to report.
                continue
            work = work_or_obstacle(cluster, host, wanted)
            if isinstance(work, Finding):
                yield host.name, work
            elif wrong := mismatch(work, "run linkup.rdma.provision; after a boot, see journalctl -u linkup-reapply"):
                yield host.name, wrong
            else:
                done += [wanted] if wanted in stated else []
                yield from ((host.name, finding) for finding in (*_taken_too_early(work), *_no_iommu(work)))
        if done and (entry := entry_of(host, done)) and (finding := not_persistent(host, SUBJECT, entry)):
            yield host.name, finding


def _only_stored(host: Host, stated: list[WantedVfs]) -> list[WantedVfs]:
    """The VFs that the host makes at each boot, and that this run knows nothing of, as when doctor has no inventory."""
    entry = REAPPLY_FACTS.of(host.survey).entry(SUBJECT)
    stored = wanted_vfs(str(entry.options.get("host_name")), host.survey.ports, stored_requests(host)) if entry else []
    return [each for each in stored if all(each.pci != other.pci for other in stated)]


def _taken_too_early(work: Work) -> Iterator[Finding]:
    """Linkup leaves the VFs of guests and containers alone, so it can only say what is wrong with them."""
    wanted = work.wanted
    taken = [vf for vf in work.function.vfs if vf.taken and vf.identities and wanted.port.is_infiniband]
    fix = "free the VF from its guest or container, and run linkup.rdma.provision"
    if zero := [vf.number for vf in taken if any(not each.strip("0:") for each in vf.identities)]:
        yield Finding("guid-unset", wanted.pci, f"VF {spell(zero)}: in use with a zero GUID", "a GUID of its own", fix)
    others = [vf.number for vf in taken if vf.identities[-1] != wanted.identity(vf.number) and vf.number not in zero]
    if others and wanted.options.partition:
        seen = f"VF {spell(others)}: in use with another GUID than Linkup gives, so not in {wanted.options.partition}"
        yield Finding(MISMATCH, wanted.pci, seen, "the GUID that the partition lists", fix, WARNING)


def _no_iommu(work: Work) -> Iterator[Finding]:
    if work.wanted.number and not work.wanted.options.bind and work.function.has_iommu is False:
        seen = "the card is in no IOMMU group, so its VFs cannot be given to virtual machines"
        fix = "enable VT-d or AMD-Vi in the BIOS; on Intel, also boot with intel_iommu=on iommu=pt"
        yield Finding("iommu-missing", work.wanted.pci, seen, "an IOMMU", fix, WARNING)
