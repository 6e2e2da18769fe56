"""What later subjects may use of virtual functions."""

from ....module_utils.devices.vfs import WantedVfs, wanted_vfs
from ...core.cluster import Host


def vfs_wanted_on(host: Host) -> list[WantedVfs]:
    """One for each physical function whose entry of rdma_ports has `vfs`, even if that is 0."""
    if all(entry.vfs is None for entry in host.settings.ports):
        return []
    return wanted_vfs(host.name, host.survey.ports, host.settings.port_requests)
