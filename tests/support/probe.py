"""Puts the exported probe on a guest."""

from ansible_collections.linkup.rdma.plugins.plugin_utils.probe.standalone import standalone_probe

PROGRAM = "/usr/local/bin/linkup-probe"


def install_probe(guest):
    exported = guest.machine.folder / "linkup-probe"
    exported.write_bytes(standalone_probe())
    exported.chmod(0o755)
    guest.copy(exported, PROGRAM)
