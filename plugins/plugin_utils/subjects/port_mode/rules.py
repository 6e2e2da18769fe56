"""Checks the mode of each port, now and after the next boot."""

from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, Finding
from ....module_utils.base.identifiers import LINK_LAYERS
from ....module_utils.maintenance.modes import in_mode
from ...core.cluster import Host
from .canary import difference

_PROVISION = "run linkup.rdma.provision"


def wrong_modes(host: Host) -> Iterator[Finding]:
    differs = difference(host)
    # Where the tool was not run, as in a sosreport, nothing says that it is missing.
    yield from (finding for finding in differs.findings if finding.code != "fw-tool-missing")
    switching = {change.card.pci for change in differs.changes if change.by_driver}
    kept_for_boot = differs.file is None and not differs.findings
    stored = {change.card.pci: change for change in differs.changes if not change.by_driver}
    for port, mode, _ in host.ports_with_modes:
        wanted = LINK_LAYERS.get(mode or "", "")
        if not in_mode(port, mode) and port.card in switching and kept_for_boot:
            seen = f"{mode} on port {port.connector}: written for the next boot, not running"
            fix = "reboot the host, or set rdma_activation: reset"
            yield Finding("firmware-pending-reset", port.card or port.name, seen, wanted, fix)
        elif not in_mode(port, mode):
            yield Finding("port-mode-mismatch", port.name, f"the port is in {port.link_layer} mode", wanted, _PROVISION)
        elif port.card in stored and (change := stored[port.card]).before.get(port.connector, mode) != mode:
            seen = f"the port is set to be {change.before[port.connector]} after the next boot"
            yield Finding("port-mode-not-persistent", port.card, seen, wanted, _PROVISION, WARNING)
