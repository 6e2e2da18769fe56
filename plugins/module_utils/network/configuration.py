"""Reads the network managers' files: Linkup's own, and which interfaces the others configure."""

import posixpath
import re
from fnmatch import fnmatchcase
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..base.files import MANAGED
from ..evidence.evidence import Evidence
from ..evidence.rows import Texts
from .interface import IPOIB, STAMP
from .links import Link

NETWORKD = "/etc/systemd/network"
UDEV_RULES = "/etc/udev/rules.d"
KEYFILES = "/etc/NetworkManager/system-connections"
INTERFACES = "/etc/network/interfaces"
STANZAS = "/etc/network/interfaces.d"
NETWORK_SCRIPTS = "/etc/sysconfig/network-scripts"
WICKED = "/etc/sysconfig/network"
SYSCTL = "/etc/sysctl.d"

# netplan renders into /run.
_NETWORK_DIRECTORIES = (NETWORKD, "/run/systemd/network")
_KEYFILE_DIRECTORIES = (KEYFILES, "/run/NetworkManager/system-connections")
_IFCFG_DIRECTORIES = (NETWORK_SCRIPTS, WICKED)
_IFCFG_KEYS = (
    "DEVICE|TYPE|ONBOOT|STARTMODE|BOOTPROTO|NM_CONTROLLED|CONNECTED_MODE|IPOIB_MODE|MTU|PKEY|PKEY_ID|PHYSDEV|NOZEROCONF"
    "|HWADDR|IPADDR_?[0-9]*|PREFIX[0-9]*|IPV6INIT|IPV6_AUTOCONF|IPV6ADDR|IPV6ADDR_SECONDARIES"
)

# Other people's files may hold passwords, so only the lines that matter here are kept. Linkup's come last, whole.
# A filter grows only at its end, so that the captures of earlier releases still count.
ROWS = (
    Texts(
        tuple(f"{directory}/*.network" for directory in _NETWORK_DIRECTORIES),
        lines="^ *(Name|Type|(Permanent)?MACAddress|Mode) *=|^ *Driver *=",
    ),
    Texts(
        tuple(f"{directory}/*" for directory in _KEYFILE_DIRECTORIES),
        lines="^(interface-name|mac-address|transport-mode|p-key|autoconnect)=|^type=|^autoconnect-priority=-999",
    ),
    Texts((INTERFACES, f"{STANZAS}/*"), lines="^[ \t]*(iface|source)|echo +connected|mode +connected"),
    Texts(
        tuple(f"{directory}/ifcfg-*" for directory in _IFCFG_DIRECTORIES),
        lines=f"^(# Written by Linkup|{STAMP}ipoib|({_IFCFG_KEYS})=)|^IPOIB_(DEVICE|PKEY)="
        f"|^({STAMP}roce|(VLAN|VLAN_ID|ETHERDEVICE)=)",
    ),
    Texts((f"{NETWORKD}/0[45]-linkup-ipoib-*", f"{UDEV_RULES}/99-linkup-ipoib-*", f"{KEYFILES}/linkup-ipoib-*")),
    Texts((f"{STANZAS}/linkup-ipoib-*",)),
    Texts((f"{NETWORKD}/0[45]-linkup-roce-*", f"{KEYFILES}/linkup-roce-*", f"{STANZAS}/linkup-roce-*")),
    Texts((f"{SYSCTL}/99-linkup-*", f"{NETWORK_SCRIPTS}/r[ou][ul]*-*", f"{WICKED}/ifr[ou][ul]*-*")),
)

# As ethtool names them: plain IPoIB, and the enhanced one of ConnectX-4 and later.
_IPOIB_DRIVERS = ("ib_ipoib", "mlx5_core[ib_ipoib]")
_ETHERNET_DRIVERS = ("mlx5_core", "mlx4_en")
_BACKUP = re.compile(r"(~|\.(bak|old|orig|rpmnew|rpmorig|rpmsave|dpkg-\w+|swp))$")
_CONNECTED = re.compile(r"(?im)^ *(\w*mode|transport-mode) *= *[\"']?connected|^CONNECTED_MODE=[\"']?yes|\sconnected\b")


class Claim(NamedTuple):
    """Someone else's file configures the interfaces that match `names`, or the parent with this `guid` or `mac`."""

    path: str
    names: List[str]
    guid: Optional[str] = None
    connected: bool = False
    mac: Optional[str] = None

    def covers(self, link: Link) -> bool:
        if self.mac and (link.mac or not self.names):
            return self.mac == link.mac
        if self.guid and not self.names:
            return self.guid == link.guid and link.parent is None
        return any(fnmatchcase(link.name, pattern) for pattern in self.names)


def own_files(evidence: Evidence, subject: str) -> Dict[str, str]:
    directories = (NETWORKD, UDEV_RULES, KEYFILES, STANZAS, SYSCTL, *_IFCFG_DIRECTORIES)
    return {path: text for path, text in _texts(evidence, directories).items() if _owner(path, text) == subject}


def read_claims(evidence: Evidence, subject: str) -> List[Claim]:
    """What other people's files say of the subject's kind of interface."""
    texts = _texts(evidence, (*_NETWORK_DIRECTORIES, *_KEYFILE_DIRECTORIES, STANZAS, *_IFCFG_DIRECTORIES))
    texts[INTERFACES] = evidence.texts.get(INTERFACES, "")
    others = ((path, text) for path, text in texts.items() if not _owner(path, text))
    return [claim for path, text in others for claim in _claims_in(path, text, subject == IPOIB)]


def includes_stanzas(evidence: Evidence) -> bool:
    pattern = r"(?m)^\s*source(\s+(/etc/network/)?interfaces\.d/\*|-directory\s+(/etc/network/)?interfaces\.d/?)\s*$"
    return bool(re.search(pattern, evidence.texts.get(INTERFACES, "")))


def _texts(evidence: Evidence, directories: Sequence[str]) -> Dict[str, str]:
    found = (item for directory in directories for item in evidence.texts_in(directory).items())
    return {path: text for path, text in found if not _BACKUP.search(path)}


def _owner(path: str, text: str) -> Optional[str]:
    """The subject for which Linkup wrote this file, or None."""
    directory, name = posixpath.split(path)
    if directory in _IFCFG_DIRECTORIES:
        found = re.match(rf"{re.escape(MANAGED)}\s(?:{STAMP}([a-z]+))?", text)
        return (found.group(1) or IPOIB) if found else None
    # nmcli drops the comments when it saves a profile, so here the name counts.
    found = re.match("(?:[0-9]{2}-)?linkup-([a-z]+)-[0-9a-f]{16}", name)
    return found.group(1) if found else None


def _claims_in(path: str, text: str, is_ipoib: bool) -> List[Claim]:
    directory, name = posixpath.split(path)
    if path == INTERFACES or directory == STANZAS:
        stanzas = re.findall(r"(?ms)^\s*iface\s+(\S+)(.*?)(?=^\s*iface\s|\Z)", text)
        return [Claim(path, [iface], None, bool(_CONNECTED.search(body))) for iface, body in stanzas]
    if directory in _IFCFG_DIRECTORIES:
        names = _names_in_ifcfg(name, text)
    elif directory in _KEYFILE_DIRECTORIES:
        names = _names_in_keyfile(text, is_ipoib)
    else:
        names = _names_in_network_file(text, is_ipoib)
    hardware = re.search(r"(?i)=[\"']?(?:[0-9a-f]{2}:){12}((?:[0-9a-f]{2}:){7}[0-9a-f]{2})", text)
    guid = "0x" + hardware.group(1).replace(":", "").lower() if hardware else None
    mac = None if is_ipoib else _mac_in(text, names)
    if names is None or not (names or guid or mac):
        return []
    return [Claim(path, names, guid, bool(_CONNECTED.search(text)), mac)]


def _mac_in(text: str, names: Optional[List[str]]) -> Optional[str]:
    """Beside a name, MACAddress may be the one that the file gives to the interface."""
    keys = ["PermanentMACAddress", "mac-address", "HWADDR", *([] if names else ["MACAddress"])]
    return next((word.lower() for key in keys for word in _values(key, text) if word.count(":") == 5), None)


def _names_in_ifcfg(file_name: str, text: str) -> Optional[List[str]]:
    """None, here and below, for a file that brings up no such interface."""
    if not file_name.startswith("ifcfg-"):
        return None
    starts = [word.lower() for word in (*_values("ONBOOT", text), *_values("STARTMODE", text))]
    if starts and starts[-1] in ("no", "off", "manual"):
        return None
    return _values("DEVICE", text) or [file_name[len("ifcfg-") :]]


def _names_in_keyfile(text: str, is_ipoib: bool) -> Optional[List[str]]:
    # Under [match], as netplan writes a pattern, the names are a list.
    names = [name for word in _values("interface-name", text) for name in word.split(";") if name]
    types, own = _values("type", text), {"infiniband"} if is_ipoib else {"ethernet", "802-3-ethernet", "vlan"}
    if _values("autoconnect", text) == ["false"] or (types and own.isdisjoint(types)):
        return None
    if _values("autoconnect-priority", text) == ["-999"]:
        # NetworkManager makes up such a profile for each Ethernet interface that has none.
        return None
    return None if _values("p-key", text) and not names else names


def _names_in_network_file(text: str, is_ipoib: bool) -> Optional[List[str]]:
    types, drivers = _values("Type", text), _values("Driver", text)
    hardware = [*_values("MACAddress", text), *_values("PermanentMACAddress", text)]
    own_types, own_drivers = ({"infiniband"}, _IPOIB_DRIVERS) if is_ipoib else ({"ether", "vlan"}, _ETHERNET_DRIVERS)
    is_ethernet = all(address.count(":") == 5 for address in hardware)
    if (types and own_types.isdisjoint(types)) or (hardware and is_ethernet == is_ipoib):
        return None
    if drivers and not any(fnmatchcase(driver, pattern) for driver in own_drivers for pattern in drivers):
        return None
    if hardware and not is_ipoib:
        return _values("Name", text)
    return _values("Name", text) or (["*"] if types or (drivers and not hardware) else [])


def _values(key: str, text: str) -> List[str]:
    return [word.strip("\"'") for line in re.findall(rf"(?m)^ *{key} *=(.*)$", text) for word in line.split()]
