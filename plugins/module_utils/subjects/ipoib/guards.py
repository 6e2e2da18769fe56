"""Keeps a working address from moving to a partition that its port has not been given."""

from typing import Optional, Sequence

from ...base.finding import Finding
from ...devices.ports import Port
from ...network.compare import Work
from ...network.interface import Interface, host_part
from .resolve import has_key


def lacks_key(interface: Interface, ports: Sequence[Port]) -> bool:
    """Whether the port is known to lack the interface's P_Key. Only an ACTIVE port's table shows that."""
    port = next((port for port in ports if port.guid == interface.guid and port.is_active), None)
    return bool(port and port.pkeys and interface.pkey and not has_key(port, interface.pkey))


def stranded_address(work: Work, ports: Sequence[Port]) -> Optional[Finding]:
    active = {port.guid for port in ports if port.is_active}
    serving = (old for old in work.retired if old.guid in active and not lacks_key(old, ports))
    names = {host_part(address): old.name for old in serving for address in old.addresses}
    for new in (new for new in work.started if lacks_key(new, ports)):
        for ip in (ip for ip in map(host_part, new.addresses) if ip in names):
            subject = next(port.name for port in ports if port.guid == new.guid)
            seen = f"{ip} would move from {names[ip]} to the partition {new.pkey:#06x}, whose key the port lacks"
            fix = "give the port that key first: provision with the subnet managers in the run, or ask their owner"
            return Finding("ipoib-held", subject, seen, f"the key {new.pkey:#06x}", fix)
    return None
