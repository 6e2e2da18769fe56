"""What virtual functions need of the subnet managers: virtualization, and a place in their partition."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ....module_utils.devices.vfs import WantedVfs, wanted_vfs
from ....module_utils.maintenance.vfs import SUBJECT
from ....module_utils.subjects.opensm import codes, layouts, rules_file
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ....module_utils.subjects.sriov.api import SRIOV_FACTS
from ...core.cluster import Cluster, Host
from ...core.reapply import REAPPLY_FACTS
from .known import KnownGuids
from .members import ResolvedPartition, sm_hosts
from .render import comment, token

VIRTUALIZATION = {"virt_enabled": ["2"]}
# A VF's line in partitions.conf.
_MEMBER = re.compile(r"(?m)^  (0x[0-9a-f]{16})=full[,;] # (.* \S+) VF ([0-9]{1,3})$")


class Vf(NamedTuple):
    guid: str
    host: str
    name: str
    partition: str | None


def infiniband_vfs(cluster: Cluster, known: KnownGuids, partitions: Sequence[ResolvedPartition]) -> list[Vf]:
    """Goes by the remembered ports, so that a host which is off or outside --limit keeps its VFs' partitions."""
    hosts = cluster.inventory.hosts
    ports = [
        wanted
        for name, guids in known.hosts.items()
        if any(entry.vfs for entry in hosts[name].ports)
        for wanted in wanted_vfs(name, list(map(known.port, guids)), hosts[name].port_requests)
    ]
    wanted = [
        Vf(guid, port.host, f"{port.pci} VF {number}", port.options.partition)
        for port in ports
        for number, guid in enumerate(port.guids())
    ]
    return list({vf.guid: vf for vf in (*_not_yet_removed(cluster, ports, partitions), *wanted)}.values())


def _not_yet_removed(
    cluster: Cluster, ports: Sequence[WantedVfs], partitions: Sequence[ResolvedPartition]
) -> Iterator[Vf]:
    """After a new count or salt, guests may hold the old VFs. Those stay members until their host is seen without."""
    by_comment = {comment(f"{port.host} {port.pci}"): port for port in ports}
    stated = {(each.partition.pkey, token(each.partition.name)): each.partition.name for each in partitions}
    present = (cluster.hosts[name] for name in sm_hosts(cluster.inventory) if ports and name in cluster.hosts)
    for text in sorted({OPENSM_FACTS.of(host.survey).files.get(layouts.DEPLOYED_PARTITIONS) or "" for host in present}):
        rules = rules_file.parse_if_ours(text) or ()
        partition_of = {guid: stated.get((rule.key, rule.name)) for rule in rules for guid in rule.members}
        for guid, owner, number in _MEMBER.findall(text):
            port, partition = by_comment.get(owner), partition_of.get(guid)
            # Once the port serves another partition, the old guests belong in neither.
            is_same_tenant = port and partition and (port.options.partition == partition or not port.number)
            if port and is_same_tenant and _may_have(cluster.hosts.get(port.host), port.pci, guid, int(number)):
                yield Vf(guid, port.host, f"{port.pci} VF {number}", partition)


def _may_have(host: Host | None, pci: str, guid: str, number: int) -> bool:
    if host is None:
        return True
    function = SRIOV_FACTS.of(host.survey).functions.get(pci)
    if function is None or not function.vfs:
        # They come back with the driver.
        entry = REAPPLY_FACTS.of(host.survey).entry(SUBJECT)
        return entry is not None and pci in entry.cards
    vf = next((vf for vf in function.vfs if vf.number == number), None)
    if vf is None:
        return False
    if vf.identities:
        return guid[2:] in (identity.replace(":", "") for identity in vf.identities)
    # An old ip shows no GUIDs. The host's note starts with that of VF 0, but a VF in use is never given a new one.
    return vf.taken or not function.applied or function.applied.replace(":", "").startswith(guid[2:-2])


def add_to_partitions(partitions: Sequence[ResolvedPartition], vfs: Sequence[Vf]) -> None:
    by_name = {resolved.partition.name: resolved for resolved in partitions}
    for vf in vfs:
        if resolved := by_name.get(vf.partition or ""):
            resolved.guids[vf.guid] = codes.FULL


def vf_owners(vfs: Sequence[Vf]) -> dict[str, tuple[str, str]]:
    """By GUID, each VF's host and its name there."""
    return {vf.guid: (vf.host, vf.name) for vf in vfs}


def with_vfs(guids_of: Mapping[str, Sequence[str]], vfs: Sequence[Vf]) -> dict[str, Sequence[str]]:
    """Adds each VF's GUID under a name of its own, for the comments in partitions.conf."""
    named: dict[str, list[str]] = {}
    for vf in vfs:
        named.setdefault(f"{vf.host} {vf.name}", []).append(vf.guid)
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
