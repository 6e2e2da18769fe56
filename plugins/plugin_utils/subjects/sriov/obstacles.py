"""Finds what rules out a port's virtual functions, on its own host or anywhere in the cluster."""

from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST, Finding, Refusal
from ....module_utils.devices.selection import request_for
from ....module_utils.devices.vfs import WantedVfs
from ....module_utils.maintenance.modes import in_mode
from ....module_utils.subjects.sriov.api import SRIOV_FACTS
from ....module_utils.subjects.sriov.compare import UNAVAILABLE, Work, compare
from ...core.cluster import Cluster, Host
from ...core.text import name_some
from ..card_settings.api import cards_awaiting_vfs, firmware_vf_limit
from ..opensm.api import sms_without_virtualization
from .api import vfs_wanted_on


def work_or_obstacle(cluster: Cluster, host: Host, wanted: WantedVfs) -> Work | Finding:
    if finding := unserved(cluster, host, wanted):
        return finding
    if twin := cluster.once(_twins).get((host.name, wanted.pci)):
        seen = f"its VFs would have the same identities as those of {twin}"
        fix = "give one of the two entries of rdma_ports a salt: vfs: {count: ..., salt: a}"
        return Finding("duplicate-guid", wanted.pci, seen, "a GUID or MAC of its own for each VF", fix)
    facts = SRIOV_FACTS.of(host.survey)
    try:
        return compare(wanted, facts, host.survey.adapters)
    except Refusal as refusal:
        if wanted.port.card in cards_awaiting_vfs(host):
            seen = "the card's firmware does not allow that many VFs yet"
            fix = "run linkup.rdma.provision with rdma_activation: reset; or after it, reboot the host and run it again"
            return Finding(UNAVAILABLE, wanted.pci, seen, f"{wanted.number} VFs", fix)
        if wanted.pci not in facts.functions and (firmware_vf_limit(host, wanted.port) or 0) >= wanted.number:
            seen = "SR-IOV is on in the card's firmware, but the host does not offer it"
            fix = "enable SR-IOV in the BIOS. A virtual machine cannot make VFs of a card that was passed to it"
            return Finding(UNAVAILABLE, wanted.pci, seen, f"{wanted.number} VFs", fix)
        return refusal.finding


def coming_mode(host: Host, wanted: WantedVfs) -> str | None:
    """The mode that the port is to get, if it has another. Its VFs wait for that."""
    request = request_for(wanted.port, host.settings.port_requests)
    return request.mode if request and not in_mode(wanted.port, request.mode) else None


def unserved(cluster: Cluster, host: Host, wanted: WantedVfs) -> Finding | None:
    """The refusal of InfiniBand VFs that no subnet manager would serve."""
    mode = coming_mode(host, wanted)
    needs_sm = wanted.number and (mode == "ib" if mode else wanted.port.is_infiniband)
    return next((each._replace(subject=wanted.pci) for each in objections_to_vfs(cluster) if needs_sm), None)


def objections_to_vfs(cluster: Cluster) -> Iterator[Finding]:
    """Why no InfiniBand port of the cluster should get VFs."""
    if names := cluster.once(sms_without_virtualization):
        seen = f"{name_some(names)} would run the distribution's opensm, which never makes a VF ACTIVE"
        fix = "install NVIDIA's opensm, from DOCA or MLNX_OFED, on all of subnet_managers; or use UFM"
        yield Finding("vf-sm-no-virtualization", WHOLE_HOST, seen, "a subnet manager that serves VFs", fix)


def _twins(cluster: Cluster) -> dict[tuple[str, str], str]:
    """The ports whose derived identities collide, each with one of the others. That is rare, but possible."""
    owners: dict[str, WantedVfs] = {}
    twins = {}
    for wanted in (each for host in cluster.hosts.values() for each in vfs_wanted_on(host) if each.number):
        if (first := owners.setdefault(wanted.identity(0), wanted)) is not wanted:
            twins[wanted.host, wanted.pci] = f"{first.pci} on {first.host}"
            twins[first.host, first.pci] = f"{wanted.pci} on {wanted.host}"
    return twins
