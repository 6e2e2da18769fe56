"""Asks the fabric, through infiniband-diags."""

import re
from typing import Collection, Dict, List, Mapping, Optional, Sequence

from ...base.commands import Output, run
from ...base.secret import Secret
from ...devices.ports import MEMBERSHIP_BIT, Port
from .facts import MASTER, STANDBY, SmInfo, read_sminfo

DISCOVERY_SECONDS = 300
FIRST_MULTICAST_LID = 0xC000


class Fabric:
    """A fabric, queried through one local port."""

    def __init__(self, port: Port, m_key: Optional[Secret] = None) -> None:
        self.port = port
        self._keys = {"m_key": m_key} if m_key else {}

    def local_sm(self) -> Optional[SmInfo]:
        return read_sminfo(self._ask("sminfo", "-D", "0"))

    def master(self) -> Optional[SmInfo]:
        return read_sminfo(self._ask("sminfo"))

    def has_live_standby(self, own_lids: Collection[int]) -> bool:
        """Whether an SM on another host answers. The SA still lists a dead standby, so each one is asked itself."""
        listed = map(int, re.findall(r"EndPortLid\.*([0-9]+)", self._ask("saquery", "-s").stdout))
        answers = (self._ask("sminfo", str(lid), keys=self._keys_for(lid)) for lid in listed if lid not in own_lids)
        return any(sm and sm.state in (MASTER, STANDBY) for sm in map(read_sminfo, answers))

    def packets_sent(self) -> Optional[int]:
        """How many packets the local SM has sent since its start."""
        count = re.search("activity count ([0-9]+)", self._ask("sminfo", "-D", "0").stdout)
        return int(count.group(1)) if count else None

    def adapter_ports(self) -> Dict[str, int]:
        """Each adapter port's LID by its GUID; 0 until an SM has assigned one. Works with no SM."""
        listing = self._ask("ibnetdiscover", "-p", timeout=DISCOVERY_SECONDS)
        rows = re.findall(
            r"^CA +([0-9]+) +[0-9]+ (0x[0-9a-f]{16}) ", listing.stdout if listing.ok else "", re.MULTILINE
        )
        return {guid: int(lid) for lid, guid in rows}

    def keys(self, lid: int) -> Optional[List[int]]:
        """The port's own table, in order and without empty slots."""
        output = self._ask("smpquery", "pkeys", str(lid), keys=self._keys_for(lid))
        rows = re.findall(r"^ *[0-9]+:((?: 0x[0-9a-f]{4})+)", output.stdout, re.MULTILINE)
        table = [int(key, 16) for row in rows for key in row.split()]
        return [key for key in table if key & ~MEMBERSHIP_BIT] if output.ok and table else None

    def neighbour_prefix(self) -> Optional[int]:
        """A switch keeps its fabric's subnet prefix when the SM dies. 0 if it was never given one."""
        answer = self._ask("smpquery", "-D", "portinfo", f"0,{self.port.port}").stdout
        lid = re.search(r"^Lid:\.+([0-9]+)", answer, re.MULTILINE)
        prefix = re.search(r"^GidPrefix:\.+(0x[0-9a-f]+)", answer, re.MULTILINE)
        if not (lid and prefix):
            return None
        return int(prefix.group(1), 16) if 0 < int(lid.group(1)) < FIRST_MULTICAST_LID else 0

    def _keys_for(self, lid: int) -> Mapping[str, Secret]:
        return self._keys

    def _ask(
        self, program: str, *arguments: str, timeout: int = 20, keys: Optional[Mapping[str, Secret]] = None
    ) -> Output:
        # Every user of the host could read the option -y, so the key goes through a pipe, as a configuration file.
        port = ["-C", self.port.device, "-P", str(self.port.port)]
        configuration = "".join(f"{name}={key.reveal()}\n" for name, key in (keys or self._keys).items())
        if not configuration:
            return run([program, *port, *arguments], timeout=timeout)
        return run([program, "-z", "/dev/stdin", *port, *arguments], timeout=timeout, stdin=configuration)


def group_by_fabric(views: Sequence[Fabric]) -> Dict[str, str]:
    """Gives ports that share a fabric the same name."""
    names: Dict[str, str] = {}
    for view in views:
        if view.port.name not in names:
            reached = {view.port.guid, *view.adapter_ports()}
            names.update({other.port.name: view.port.name for other in views if other.port.guid in reached})
    return names
