"""A host as a subnet manager."""

from typing import Collection, NamedTuple

from ...devices import adapters, system
from ...devices.adapters import Adapters
from ...devices.packages import require_supported
from ...devices.ports import Port
from ...devices.system import System
from ...evidence.live import collect
from . import facts as evidence
from . import layouts
from .facts import Facts
from .wanted import is_ours


class Host(NamedTuple):
    system: System
    adapters: Adapters
    facts: Facts

    @property
    def layout(self) -> layouts.Layout:
        return layouts.layout_of(self.system.family, self.facts.vendor_unit)._replace(generated=self.facts.sysv_only)

    def require_known_layout(self) -> None:
        """Refuses an unsupported system, on which `layout` is only a guess."""
        if not self.facts.vendor_unit:
            require_supported(self.system)

    def is_master_on(self, port: Port) -> bool:
        """Under an M_Key opensm does not answer. The port then tells: its SM's LID is its own."""
        local = self.facts.local.get(port.name)
        return (
            local.state == evidence.MASTER if local else port.is_active and bool(port.lid) and port.lid == port.sm_lid
        )

    @property
    def runs_now_or_at_boot(self) -> bool:
        return bool(self.facts.processes or self.layout.unit in self.facts.enabled)

    @property
    def is_in_service(self) -> bool:
        """Linkup set opensm up here, and has not stopped it since."""
        ours = any(is_ours(text) for path, text in self.facts.files.items() if layouts.is_option_file(path))
        return ours and self.runs_now_or_at_boot


def read_host(topics: Collection[str] = ()) -> Host:
    found = collect((*system.ROWS, *adapters.ROWS, *evidence.ROWS), topics)
    running, present = system.read_system(found), adapters.read_adapters(found)
    return Host(running, present, evidence.read(found, running, present))
