"""Converts what ibstat, ibstatus, ibv_devinfo and rdma link printed into the files that sysfs would have."""

import re
from collections.abc import Callable

from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.scopes import DEVICES

DEVICE = re.compile(r"(?:CA:? '|Infiniband device '|hca_id:\s*)([\w.-]{1,64})(?:' port ([0-9]{1,3}))?")
RDMA_LINK = re.compile(r"link ([\w.-]{1,64})/([0-9]{1,3}) (?=.*state \w+ physical_state )")
_PORT = re.compile(r"Port ([0-9]{1,3}):$|port:\s*([0-9]{1,3})$")
_STATES = {"DOWN": 1, "INIT": 2, "ARMED": 3, "ACTIVE": 4}
_PHYSICAL_STATES = {"Sleep": 1, "Polling": 2, "Disabled": 3, "LinkUp": 5}


def _state(text: str) -> str:
    """From Initializing, 2: INIT or PORT_INIT (2)."""
    return next(
        (f"{number}: {name}" for name, number in _STATES.items() if re.search(rf"(?<![A-Z]){name}", text.upper())), ""
    )


def _physical_state(text: str) -> str:
    letters = text.replace("_", "").upper()
    return next((f"{number}: {name}" for name, number in _PHYSICAL_STATES.items() if name.upper() in letters), text)


def _guid(text: str) -> str:
    return ":".join(re.findall("....", text[2:])) if text.startswith("0x") else text


def _gid(text: str) -> str:
    return f"fe80:0000:0000:0000:{_guid(text)}"


def _link_layer(text: str) -> str:
    return "InfiniBand" if text == "IB" else text


Fields = dict[str, tuple[str, Callable[[str], str]]]

# By the tools' labels, in lower case and with spaces for underscores.
_DEVICE_FIELDS: Fields = {
    "ca type": ("hca_type", str),
    "vendor part id": ("hca_type", "MT{}".format),
    "firmware version": ("fw_ver", str),
    "fw ver": ("fw_ver", str),
    "board id": ("board_id", str),
    "node guid": ("node_guid", _guid),
    "system image guid": ("sys_image_guid", _guid),
    "sys image guid": ("sys_image_guid", _guid),
}
_PORT_FIELDS: Fields = {
    "state": ("state", _state),
    "physical state": ("phys_state", _physical_state),
    "phys state": ("phys_state", _physical_state),
    "rate": ("rate", str),
    "base lid": ("lid", str),
    "port lid": ("lid", str),
    "sm lid": ("sm_lid", str),
    "link layer": ("link_layer", _link_layer),
    "capability mask": ("cap_mask", str),
    "port guid": ("gids/0", _gid),
    "default gid": ("gids/0", str),
}
LABELS = (*_DEVICE_FIELDS, *_PORT_FIELDS, "number of ports", "hardware version", "lmc", "transport", "active mtu")


def add_ports(evidence: Evidence, lines: list[str]) -> None:
    device = port = None
    # Other tools in the same text print "State:" too, so under each heading only the first counts.
    unseen: Fields = {}
    for line in lines:
        label, _, text = line.partition(":")
        if heading := DEVICE.match(line):
            device, port = f"{DEVICES}/{heading[1]}", heading[2]
            unseen = dict(_PORT_FIELDS if port else _DEVICE_FIELDS)
        elif link := RDMA_LINK.match(line):
            _add_link(evidence, f"{DEVICES}/{link[1]}/ports/{link[2]}", line[link.end() :].split())
        elif device and (heading := _PORT.match(line)):
            port, unseen = heading[1] or heading[2], dict(_PORT_FIELDS)
        elif field := unseen.pop(label.lower().replace("_", " "), None):
            name, spelt = field
            here = f"{device}/ports/{port}" if port else device
            if value := spelt(text.strip()):
                evidence.add_text(f"{here}/{name}", value)
            # Old tools print no link layer, and a paste may end before it. Only InfiniBand has these states.
            if value in ("2: INIT", "3: ARMED"):
                evidence.add_text(f"{here}/link_layer", "InfiniBand")


def _add_link(evidence: Evidence, port: str, words: list[str]) -> None:
    fields = dict(zip(words[::2], words[1::2], strict=False))
    values = {
        "state": _state(fields.get("state", "")),
        "phys_state": _physical_state(fields.get("physical_state", "")),
        "lid": fields.get("lid"),
        "sm_lid": fields.get("sm_lid"),
        # Only InfiniBand has LIDs, and these states.
        "link_layer": "InfiniBand" if "lid" in fields or fields.get("state") in ("INIT", "ARMED") else "Ethernet",
    }
    for name, value in values.items():
        if value:
            evidence.add_text(f"{port}/{name}", value)
