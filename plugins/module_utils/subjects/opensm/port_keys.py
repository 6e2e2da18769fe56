"""Asks a fabric on which NVIDIA's opensm gives each port an M_Key of its own (m_key_per_port).

The option m_key is then only a seed. sminfo and ibnetdiscover take one key, so the SA answers in their place.
"""

import re
from typing import Collection, Dict, List, Mapping, Optional

from ...base.files import read_text
from ...base.secret import Secret
from ...devices.ports import Port
from . import layouts
from .facts import MASTER, SmInfo, read_records
from .queries import DISCOVERY_SECONDS, Fabric


class PerPortKeyFabric(Fabric):
    def __init__(self, port: Port, sa_key: Optional[Secret]) -> None:
        super().__init__(port)
        self._sa_keys = {"sa_key": sa_key} if sa_key else {}
        self._m_keys: Dict[int, Secret] = {}

    def local_sm(self) -> Optional[SmInfo]:
        return next((sm for sm in self._sms() if sm.guid == self.port.guid), None)

    def master(self) -> Optional[SmInfo]:
        return next((sm for sm in self._sms() if sm.state == MASTER), None)

    def packets_sent(self) -> Optional[int]:
        records = self._ask("saquery", "SMIR", keys=self._sa_keys).stdout
        count = re.search(rf"GUID\.+{self.port.guid}\n.*\n\s*ActCount\.+([0-9]+)", records)
        return int(count.group(1)) if count else None

    def adapter_ports(self) -> Dict[str, int]:
        listing = self._ask("saquery", "NR", keys=self._sa_keys, timeout=DISCOVERY_SECONDS).stdout
        records = (
            dict(re.findall(r"^\s*(\w+)\.+(.*)", record, re.MULTILINE)) for record in listing.split("NodeRecord")
        )
        lids = {
            record["port_guid"]: int(record["lid"], 0)
            for record in records
            if record.get("node_type") == "Channel Adapter"
        }
        # An instance that shares its host with others has a cache of its own.
        cached = read_text(f"{layouts.CACHE}/{self.port.guid}/guid2mkey") or read_text(f"{layouts.CACHE}/guid2mkey")
        pairs = re.findall(r"^(0x[0-9a-f]{16})\s+(0x[0-9a-f]+)", cached or "", re.MULTILINE)
        self._m_keys = {lids[guid]: Secret(key) for guid, key in pairs if guid in lids}
        return lids

    def has_live_standby(self, own_lids: Collection[int]) -> bool:
        # This loads the ports' keys.
        self.adapter_ports()
        return super().has_live_standby(own_lids)

    def _keys_for(self, lid: int) -> Mapping[str, Secret]:
        return {"m_key": self._m_keys[lid]} if lid in self._m_keys else {}

    def _sms(self) -> List[SmInfo]:
        return read_records(self._ask("saquery", "SMIR", keys=self._sa_keys))


def fabric_of(port: Port, settings: Mapping[str, str]) -> Fabric:
    """The way to query a fabric whose opensm has these options."""
    if settings.get("m_key_per_port") == "TRUE":
        return PerPortKeyFabric(port, Secret(settings.get("sa_key", "")))
    return Fabric(port, Secret(settings.get("m_key", "")))
