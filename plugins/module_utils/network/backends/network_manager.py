"""NetworkManager, through keyfiles, which it reads whatever its other plug-ins are, and also under netplan."""

import uuid
from typing import Dict, List, Optional, Sequence

from ..configuration import KEYFILES
from ..interface import Interface
from .base import Backend, Commands, name_too_long

ACTIVATION_SECONDS = 20


class NetworkManager(Backend):
    name = "networkmanager"
    title = "NetworkManager"
    # It ignores a keyfile that others may read.
    file_mode = 0o600
    waits_for_carrier = True

    def objection(self, interface: Interface) -> Optional[str]:
        # It cuts a long name at the end and the kernel in the middle, so it never finds the child that it has made.
        return name_too_long(interface)

    def files(self, interface: Interface, wanted: Sequence[Interface]) -> Dict[str, str]:
        if interface.is_child:
            # It creates a child only from the parent's name.
            place = [f"parent={interface.parent}", f"p-key={int(interface.key, 16)}"]
        else:
            # It compares only the GUID, which the children share; their names have a dot.
            place = [f"mac-address={'00:' * 12}{interface.guid_bytes}", "[match]", "interface-name=!*.*;"]
        text = interface.file(
            "[connection]",
            f"id=linkup-{interface.name}",
            f"uuid={_uuid(interface)}",
            "type=infiniband",
            "autoconnect-priority=100",
            "autoconnect-retries=0",
            "[infiniband]",
            f"transport-mode={interface.mode}",
            f"mtu={interface.mtu}" if interface.mtu else "",
            *place,
            *_family("ipv4", interface.addresses_of(4), "disabled"),
            *_family("ipv6", interface.addresses_of(6), "ignore"),
        )
        return {f"{KEYFILES}/linkup-ipoib-{interface.identity}.nmconnection": text}

    def down(self, interface: Interface) -> Commands:
        # A profile whose file is gone goes down by itself, and `connection down` would block its next autoconnect.
        return []

    def reload(self, paths: Sequence[str], started: Sequence[Interface]) -> Commands:
        return [["nmcli", "connection", "reload"]]

    def up(self, interface: Interface) -> Commands:
        device = [] if interface.is_child else ["ifname", interface.name]
        return [["nmcli", "--wait", str(ACTIVATION_SECONDS), "connection", "up", "uuid", _uuid(interface), *device]]


def _uuid(interface: Interface) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"linkup-ipoib-{interface.identity}"))


def _family(section: str, addresses: Sequence[str], otherwise: str) -> List[str]:
    numbered = (f"address{number}={address}" for number, address in enumerate(addresses, 1))
    return [f"[{section}]", f"method={'manual' if addresses else otherwise}", *numbered]
