"""What virtual functions need of the subnet managers: virtualization, and a place in their partition."""

from collections.abc import Mapping, Sequence

from ....module_utils.devices.vfs import WantedVfs, wanted_vfs
from ....module_utils.subjects.opensm import codes
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...core.cluster import Cluster, Host
from ...core.inventory import Inventory
from .known import KnownGuids
from .members import ResolvedPartition, sm_hosts

VIRTUALIZATION = {"virt_enabled": ["2"]}


def infiniband_vfs(inventory: Inventory, known: KnownGuids) -> list[WantedVfs]:
    """Goes by the remembered ports, so that a host which is off or outside --limit keeps its VFs' partitions."""
    return [
        wanted
        for name, guids in known.hosts.items()
        if any(entry.vfs for entry in inventory.hosts[name].ports)
        for wanted in wanted_vfs(name, list(map(known.port, guids)), inventory.hosts[name].port_requests)
        if wanted.number
    ]


def add_to_partitions(partitions: Sequence[ResolvedPartition], vfs: Sequence[WantedVfs]) -> None:
    by_name = {resolved.partition.name: resolved for resolved in partitions}
    for wanted in vfs:
        if resolved := by_name.get(wanted.options.partition or ""):
            resolved.guids.update(dict.fromkeys(wanted.guids(), codes.FULL))


def vf_owners(vfs: Sequence[WantedVfs]) -> dict[str, tuple[str, str]]:
    """By GUID, each VF's host and its name there."""
    return {guid: (each.host, f"{each.pci} VF {number}") for each in vfs for number, guid in enumerate(each.guids())}


def with_vfs(guids_of: Mapping[str, Sequence[str]], vfs: Sequence[WantedVfs]) -> dict[str, Sequence[str]]:
    """Adds each VF's GUID under a name of its own, for the comments in partitions.conf."""
    named = {" ".join(owner): [guid] for guid, owner in vf_owners(vfs).items()}
    return {**guids_of, **named}


def sms_without_virtualization(cluster: Cluster) -> list[str]:
    """The SM hosts of this run that have, or would get, the distribution's opensm. That cannot serve VFs."""
    present = (cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts)
    return [host.name for host in present if not has_nvidias_opensm(host)]


def has_nvidias_opensm(host: Host) -> bool:
    """Where there is no opensmd, as under UFM or in a container, its log gives it away."""
    return OPENSM_FACTS.of(host.survey).vendor_unit or any(
        "MLNX" in line for run in (host.survey.logs.opensm or {}).values() for line in run[:1]
    )
