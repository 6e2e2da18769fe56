"""Finds what belongs to one host, and so must not be in an image."""

import fnmatch
import re
from collections.abc import Iterator

from ...module_utils.base.files import STATE_DIRECTORY
from ...module_utils.base.finding import Finding
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Entries, Texts
from . import units

_DEBIAN_DEFAULTS = "/etc/default/opensm"
_OPENSM_SETTINGS = (
    "/etc/opensm/opensm.conf",
    "/etc/opensm/opensm.conf.[0-9]*",
    "/etc/rdma/opensm.conf",
    "/etc/rdma/opensm.conf.[0-9]*",
    _DEBIAN_DEFAULTS,
    "/etc/sysconfig/opensm",
)
_OPENSM_CACHE = tuple(
    f"/var/cache/opensm/{directory}guid2{kind}" for directory in ("", "*/") for kind in ("lid", "mkey")
)
_STATE = (f"{STATE_DIRECTORY}/*.*", f"{STATE_DIRECTORY}/*/*")
# A GUID of zero leaves the choice of port to opensm.
_BOUND = re.compile(r"^[ \t]*(?:guid[ \t]+|(?:PORTS|GUIDS)=[\"' ]*)(0x0*[1-9a-f][0-9a-f]*)", re.I | re.MULTILINE)
# Debian's unit then starts nothing.
_NO_PORTS = re.compile(r"""^[ \t]*PORTS=["']?NONE\b""", re.MULTILINE)

# ib0, ibp65s0, ibs1f0.8010, but not iSCSI's ibft0.
_NAME = r"ib(?!ft)[\w.*]+"
_ADDRESS = r"([0-9a-f]*[.:][0-9a-f.:]+)"
# For each network manager: its files, where a new interface's settings begin, the mark of IPoIB, and an address.
_NETWORKS = (
    (
        ("/etc/systemd/network/*.network",),
        None,
        rf"^\s*(Name\s*=(.*\s)?{_NAME}|Type\s*=.*infiniband|Kind\s*=\s*ipoib|Driver\s*=.*ipoib|\w*MACAddress=(..:){{19}})",
        rf"^\s*Address\s*=\s*{_ADDRESS}",
    ),
    (
        ("/etc/NetworkManager/system-connections/*",),
        None,
        r"^type\s*=\s*infiniband",
        rf"^address(?:es)?[0-9]*\s*=\s*{_ADDRESS}",
    ),
    (
        ("/etc/sysconfig/network-scripts/ifcfg-*", "/etc/sysconfig/network/ifcfg-*"),
        None,
        rf"^(TYPE=\W?infiniband|DEVICE=\W?{_NAME})|/ifcfg-{_NAME}$",
        rf"^(?:IPADDR\w*|IPV6ADDR)=\W?{_ADDRESS}",
    ),
    (
        ("/etc/network/interfaces", "/etc/network/interfaces.d/*"),
        r"^(?=[ \t]*iface\s)",
        rf"^\s*iface\s+{_NAME}",
        rf"^\s*address\s+{_ADDRESS}",
    ),
)
_NETPLAN = "/etc/netplan/*.yaml"

ROWS = (
    Texts((*_OPENSM_SETTINGS, *(path for paths, *_ in _NETWORKS for path in paths), _NETPLAN)),
    Entries((*_OPENSM_CACHE, *_STATE)),
)


def cloned(evidence: Evidence, *, subnet_manager: bool) -> Iterator[Finding]:
    for path, text in _texts(evidence, *_OPENSM_SETTINGS):
        if bound := _BOUND.search(text):
            seen = f"{path} binds opensm to the port {bound[1]}"
            yield Finding("cloned-opensm-guid", path, seen, "no GUID", "remove it; provision sets each host's own")
    is_switched_off = _NO_PORTS.search(evidence.texts.get(_DEBIAN_DEFAULTS, ""))
    for path in units.enabled(evidence, "opensm*"):
        if "@0x" in path:
            yield Finding("cloned-opensm-guid", path, "opensm is enabled for one port", "no GUID", f"rm {path}")
        elif not (subnet_manager or is_switched_off):
            seen = "every host made from this image would start a subnet manager"
            yield Finding("cloned-opensm-enabled", path, seen, "opensm disabled", f"rm {path}")
    if cache := _present(evidence, _OPENSM_CACHE):
        seen = f"opensm has run here and left {', '.join(cache)}"
        yield Finding("cloned-opensm-cache", "/var/cache/opensm", seen, "an empty cache", "rm -r /var/cache/opensm/*")
    for path, address in _ipoib_addresses(evidence):
        seen = f"every host made from this image would take the IPoIB address {address}"
        yield Finding("cloned-ipoib-address", path, seen, "no fixed address", "remove it; set rdma_ipoib for each host")
    if state := _present(evidence, _STATE):
        seen = f"Linkup has provisioned this root as a host and left {', '.join(state)}"
        yield Finding("cloned-linkup-state", STATE_DIRECTORY, seen, "no such directory", f"rm -r {STATE_DIRECTORY}")


def _texts(evidence: Evidence, *patterns: str) -> list[tuple[str, str]]:
    return [(path, evidence.texts[path]) for pattern in patterns for path in fnmatch.filter(evidence.texts, pattern)]


def _present(evidence: Evidence, patterns: tuple[str, ...]) -> list[str]:
    paths = {path for pattern in patterns for path in fnmatch.filter(evidence.modes, pattern)}
    return sorted(path for path in paths if not evidence.children(path))


def _ipoib_addresses(evidence: Evidence) -> Iterator[tuple[str, str]]:
    flags = re.IGNORECASE | re.MULTILINE
    for patterns, boundary, mark, address in _NETWORKS:
        for path, text in _texts(evidence, *patterns):
            lines = "\n".join([path, *filter(None, map(str.strip, text.splitlines()))])
            for part in re.split(boundary, lines, flags=flags) if boundary else [lines]:
                if re.search(mark, part, flags) and (found := re.search(address, part, flags)):
                    yield path, found[1]
    for path, text in _texts(evidence, _NETPLAN):
        yield from ((path, address) for address in _netplan_addresses(text))


def _netplan_addresses(text: str) -> list[str]:
    # Only here, as it is slow to import.
    import yaml

    try:
        interfaces = yaml.safe_load(text)["network"]["ethernets"].items()
        return [
            address
            for name, settings in interfaces
            if re.match(_NAME, settings.get("match", {}).get("name", name)) or "infiniband-mode" in settings
            for address in settings.get("addresses", [])[:1]
            if isinstance(address, str)
        ]
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        # It has no interfaces, or netplan would refuse it too.
        return []
