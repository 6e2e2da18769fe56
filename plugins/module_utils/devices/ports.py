"""Reads the RDMA ports."""

import re
from typing import Dict, List, NamedTuple, Optional, Sequence

from ..base.hardware import MELLANOX, MODELS, PHYSICAL, VIRTUAL, Model
from ..evidence import values
from ..evidence.evidence import Evidence
from ..evidence.rows import FUNCTION, Entries, Links, Texts
from ..evidence.scopes import DEVICES, PCI, function_id, function_of, is_sm_disabled, nvswitch_functions, smi_devices
from . import bonds, kinds

NO_GUID = "0x0000000000000000"
MEMBERSHIP_BIT = 0x8000
# Has a file for each physical function whose virtual functions Linkup has set up since the boot.
OWN_VFS = "/run/linkup-vfs"

_PORT = f"{DEVICES}/*/ports/*"
# A RoCE table has 256 slots, filled from the front.
_FIRST_GIDS = ("[0-9]", "[12][0-9]")
_DEVICE_FILES = ("fw_ver", "board_id", "node_guid", "sys_image_guid", "node_type", "node_desc", "hca_type")
_ERROR_COUNTERS = ("link_downed", "link_error_recovery", "symbol_error", "port_rcv_errors")
# On-board and management Ethernet is no faster than this. NVIDIA's cards for that job are the Lx models.
_FASTEST_MANAGEMENT_GBPS = 25

KIND_ROWS = (Links((f"{PCI}/{{pci}}/physfn",), each=FUNCTION), Entries((f"{OWN_VFS}/*",)), *bonds.ROWS)
ROWS = (
    *KIND_ROWS,
    Texts(tuple(f"{DEVICES}/*/{name}" for name in _DEVICE_FILES)),
    Texts(tuple(f"{_PORT}/{name}" for name in ("phys_state", "rate", "lid", "sm_lid", "has_smi", "pkeys/*"))),
    Texts(tuple(f"{_PORT}/counters/{name}" for name in _ERROR_COUNTERS)),
    Texts(
        tuple(
            f"{_PORT}/{table}/{slot}"
            for table in ("gids", "gid_attrs/types", "gid_attrs/ndevs")
            for slot in _FIRST_GIDS
        )
    ),
)


class Gid(NamedTuple):
    slot: int
    gid: str
    type: Optional[str]
    netdev: Optional[str]


class Port(NamedTuple):
    """`port` counts within the RDMA device, `connector` on the card: each port of a dual-port mlx5 card is port 1 of
    its own PCI function. `pci` is that function's address, `card` the address of function 0.

    `kind` is one of kinds.py. `members` are the card's ports behind a bonded device.
    """

    device: str
    port: int
    connector: int
    pci: Optional[str] = None
    card: Optional[str] = None
    model: Optional[str] = None
    psid: Optional[str] = None
    firmware: Optional[str] = None
    guid: Optional[str] = None
    node_guid: Optional[str] = None
    system_guid: Optional[str] = None
    node_type: Optional[str] = None
    state: Optional[str] = None
    physical_state: Optional[str] = None
    link_layer: Optional[str] = None
    rate_gbps: Optional[float] = None
    lid: Optional[int] = None
    sm_lid: Optional[int] = None
    has_smi: Optional[bool] = None
    pkeys: Optional[List[str]] = None
    gids: Optional[List[Gid]] = None
    description: Optional[str] = None
    virtual: Optional[bool] = None
    errors: Optional[Dict[str, int]] = None
    kind: str = kinds.DATA
    members: Optional[List[bonds.Member]] = None

    def as_member(self, member: bonds.Member) -> "Port":
        return self._replace(pci=member.pci, connector=member.connector, members=None)

    @property
    def name(self) -> str:
        return f"{self.device}/{self.port}"

    @property
    def is_infiniband(self) -> bool:
        return self.link_layer == "InfiniBand"

    @property
    def is_active(self) -> bool:
        return self.state == "ACTIVE"

    @property
    def subnet_prefix(self) -> Optional[str]:
        """As the subnet manager set it, so only on an ACTIVE InfiniBand port."""
        first = self.gids[0].gid if self.gids and self.is_infiniband and self.is_active else None
        return first and "0x" + first.replace(":", "")[:16]

    @property
    def has_roce_address(self) -> bool:
        link_local = ("fe80:", "0000:0000:0000:0000:0000:ffff:a9fe:")
        return any(not gid.gid.startswith(link_local) for gid in self.gids or ())

    @property
    def has_link(self) -> bool:
        return self.state in ("INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER") or self.physical_state == "LinkUp"


def read_ports(evidence: Evidence) -> List[Port]:
    return [port for port in read_all_ports(evidence) if port.kind not in kinds.LEFT_OUT]


def read_all_ports(evidence: Evidence) -> List[Port]:
    """Also those that are left out of the host's ports."""
    nvswitch, smi = nvswitch_functions(evidence), smi_devices(evidence)
    ports: List[Port] = []
    for device in evidence.children(DEVICES):
        own = [
            _read_port(evidence, device, number) for number in _slots(evidence, f"{DEVICES}/{device}/ports") if number
        ]
        if device in smi or any(port.pci in nvswitch for port in own):
            own = [port._replace(kind=kinds.SMI if device in smi else kinds.NVSWITCH) for port in own]
        elif device in smi.values():
            # NVIDIA's opensm and the diagnostic tools take the parent's name or GUID, and find its SMI device.
            own = [port._replace(has_smi=True) for port in own]
        ports += _without_representors(own)
    return sorted(_with_management(ports), key=lambda port: (port.pci or "~", port.device, port.port))


def _without_representors(own: List[Port]) -> List[Port]:
    """In switchdev mode a device has a port for each function that it could have, and the uplink comes last."""
    if len(own) < 2 or all(port.kind != kinds.ROCE_OFF for port in own):
        return own
    ports = [port._replace(kind=kinds.REPRESENTOR) if port.kind == kinds.ROCE_OFF else port for port in own]
    if any(port.kind != kinds.REPRESENTOR for port in ports):
        return ports
    # The uplink stands for the card's port under its usual number, so that the record and a firmware change follow it.
    return [own[-1]._replace(port=own[0].port, connector=own[0].connector, kind=kinds.SWITCHDEV), *ports[1:]]


def _with_management(ports: Sequence[Port]) -> List[Port]:
    """Beside a fabric's card, slow Ethernet ports are for management. A fast card that trained slowly is not."""

    def is_slow(port: Port) -> bool:
        # The rate of a port with no link is a placeholder.
        return port.link_layer == "Ethernet" and not (
            port.has_link and (port.rate_gbps or 0) > _FASTEST_MANAGEMENT_GBPS
        )

    cards = [port for port in ports if port.kind == kinds.DATA and port.pci]
    fast = {port.model for port in cards if not is_slow(port)}
    small = [port for port in cards if port.model not in fast and (port.model or " Lx").endswith(" Lx")]
    if len(small) == len(cards):
        return list(ports)
    return [port._replace(kind=kinds.MANAGEMENT) if port in small else port for port in ports]


def card_address(pci: str, model: Optional[Model]) -> str:
    """The physical functions of one slot are one card. A virtual function is a card of its own."""
    return pci[:-1] + "0" if model and model.kind == PHYSICAL else pci


def _read_port(evidence: Evidence, device: str, number: int) -> Port:
    directory = f"{DEVICES}/{device}"
    here = f"{directory}/ports/{number}"
    pci = function_of(evidence, device)
    model = MODELS.get(function_id(evidence, pci) or "") if pci else None
    card = card_address(pci, model) if pci else None
    model = model or _model_of_type(evidence.value(f"{directory}/hca_type"))
    errors = {name: values.integer(evidence.value(f"{here}/counters/{name}")) for name in _ERROR_COUNTERS}
    guid = values.guid(evidence.value(f"{here}/gids/0"))
    has_smi = values.integer(evidence.value(f"{here}/has_smi"))
    port = Port(
        device=device,
        port=number,
        connector=number + (int(pci[-1]) if pci and pci != card else 0),
        pci=pci,
        card=card,
        model=model.name if model else None,
        psid=evidence.value(f"{directory}/board_id"),
        firmware=evidence.value(f"{directory}/fw_ver"),
        guid=None if guid == NO_GUID else guid,
        node_guid=values.guid(evidence.value(f"{directory}/node_guid")),
        system_guid=values.guid(evidence.value(f"{directory}/sys_image_guid")),
        node_type=values.label(evidence.value(f"{directory}/node_type")),
        state=values.label(evidence.value(f"{here}/state")),
        physical_state=values.label(evidence.value(f"{here}/phys_state")),
        link_layer=evidence.value(f"{here}/link_layer"),
        rate_gbps=values.leading_number(evidence.value(f"{here}/rate")),
        lid=values.integer(evidence.value(f"{here}/lid")),
        sm_lid=values.integer(evidence.value(f"{here}/sm_lid")),
        has_smi=False if is_sm_disabled(evidence, here) else None if has_smi is None else bool(has_smi),
        pkeys=_read_pkeys(evidence, here),
        gids=_read_gids(evidence, here),
        description=evidence.value(f"{directory}/node_desc"),
        virtual=model.kind == VIRTUAL if model else None,
        errors={name: count for name, count in errors.items() if count is not None} or None,
        members=bonds.read_members(evidence, pci) if pci else None,
    )
    if evidence.links.get(f"{PCI}/{pci}/physfn") in evidence.children(OWN_VFS):
        return port._replace(kind=kinds.OWN_VF)
    if port.link_layer == "Ethernet" and model and model.family == "mlx5" and _has_no_gid_table(evidence, here, port):
        return port._replace(kind=kinds.ROCE_OFF)
    if port.state == "DOWN" and f"{PCI}/{pci}/physfn" in evidence.links:
        return port._replace(kind=kinds.IDLE_VF)
    return port


def _has_no_gid_table(evidence: Evidence, here: str, port: Port) -> bool:
    """An empty table still has its files. Copies and pastes do not show that, but the mask then lacks IsCM."""
    no_capabilities = values.integer(evidence.value(f"{here}/cap_mask")) == 0
    return evidence.exists(f"{here}/gids/0") is False or (no_capabilities and not port.gids)


def _model_of_type(hca_type: Optional[str]) -> Optional[Model]:
    """MT4123 is the PCI device id in decimal."""
    match = re.fullmatch("MT([0-9]{4,5})", hca_type or "")
    return MODELS.get(f"{MELLANOX}:{int(match.group(1)):04x}") if match else None


def _slots(evidence: Evidence, table: str) -> List[int]:
    return sorted(int(name) for name in evidence.children(table) if name.isdigit() and values.integer(name) is not None)


def _read_pkeys(evidence: Evidence, here: str) -> Optional[List[str]]:
    """The keys in table order, without the empty slots."""
    keys = [values.integer(evidence.value(f"{here}/pkeys/{slot}")) for slot in _slots(evidence, f"{here}/pkeys")]
    if all(key is None for key in keys):
        return None
    return [f"{key:#06x}" for key in keys if key and key & ~MEMBERSHIP_BIT]


def _read_gids(evidence: Evidence, here: str) -> Optional[List[Gid]]:
    table = {slot: evidence.value(f"{here}/gids/{slot}") or "" for slot in _slots(evidence, f"{here}/gids")}
    if not any(map(values.guid, table.values())):
        return None
    return [
        Gid(slot, gid, *(evidence.value(f"{here}/gid_attrs/{name}/{slot}") for name in ("types", "ndevs")))
        for slot, gid in table.items()
        if values.guid(gid) not in (None, NO_GUID)
    ]
