"""What the survey knows of RoCE: the interfaces, their QoS, and whether a change waits for its confirmation."""

import re
from typing import Dict, List, NamedTuple, Optional, Sequence

from ...base.files import STATE_DIRECTORY
from ...devices.ports import Port
from ...devices.survey import FactReader
from ...evidence.evidence import Evidence
from ...evidence.rows import Command, Entries, Texts
from ...evidence.scopes import DEVICES
from ...network.facts import NetworkFacts, read_network
from ...network.interface import ROCE
from ...network.links import NET, netdev_of
from .dcb import Dcb, read_dcb

TOPIC = "roce-qos"
# No row collects this. It is what a pasted text has of mlnx_qos.
PASTED = "pasted-qos"
RDMA_CM = "/sys/kernel/config/rdma_cm"
DEBUG = "/sys/kernel/debug/mlx5"
ROLLBACK_DIRECTORY = f"{STATE_DIRECTORY}/roce-rollback"
UNCONFIRMED = f"{ROLLBACK_DIRECTORY}/unconfirmed"

# Virtual functions have no DCB, and a bond has it on its members. The output looks like a session at a prompt.
_ASK_DCB = f"""command -v dcb >/dev/null || exit 127
for port in {DEVICES}/*/ports/*; do
  read -r layer < "$port/link_layer" && [ "$layer" = Ethernet ] && [ ! -e "$port/../../device/physfn" ] &&
    read -r name < "$port/gid_attrs/ndevs/0" || continue
  for name in $(cat "{NET}/$name/bonding/slaves" 2>/dev/null || echo "$name"); do
    for part in dcbx pfc app; do echo "$ dcb $part show dev $name"; dcb -N $part show dev "$name" 2>&1; done
  done
done
exit 0"""
# Each read asks the firmware, so these are no Texts row: only a command can wait for its topic.
_ASK_CONGESTION = (
    f"grep -Hs '' {NET}/*/ecn/roce_[nr]p/enable/* {NET}/*/ecn/roce_np/cnp_* {DEBUG}/*/cc_params/np_cnp_*; exit 0"
)

# The rows for the interfaces are in the table once, under ipoib.
ROWS = (
    Texts((f"{RDMA_CM}/*/ports/*/default_roce_tos", f"{DEVICES}/*/tc/*/traffic_class")),
    Entries((UNCONFIRMED,)),
    Command("roce-dcb", ("sh",), ("-c", _ASK_DCB), topic=TOPIC),
    Command("roce-congestion", ("sh",), ("-c", _ASK_CONGESTION), topic=TOPIC),
    Command("roce-lldpad", ("systemctl",), ("is-active", "lldpad.service"), topic=TOPIC),
)


class QosFacts(NamedTuple):
    """`dcb` is by interface, and None if the program dcb is missing. `files` has the value of each setting's file.

    Only if the topic was `asked` does an absent setting mean that the host lacks it.
    """

    asked: bool
    dcb: Optional[Dict[str, Dcb]]
    files: Dict[str, str]
    lldpad: bool

    def dcb_of(self, port: Port) -> Dict[str, Dcb]:
        """By interface, for those of the port's interfaces that have DCB."""
        found = ((name, (self.dcb or {}).get(name)) for name in physical_interfaces(port))
        return {name: dcb for name, dcb in found if dcb and dcb.pfc is not None}

    def cm_tos(self, port: Port) -> Optional[int]:
        """None if it cannot be seen. The kernel keeps the value, and shows it only while its directory exists."""
        text = self.files.get(cm_tos_path(port), "")
        return int(text) if re.fullmatch("[0-9]{1,3}", text) else None

    def verbs_tos(self, port: Port) -> Optional[int]:
        """What the vendor's driver forces on all programs, or None."""
        found = re.search(r"Global tclass=([0-9]{1,3})\b", self.files.get(verbs_tos_path(port), ""))
        return int(found.group(1)) if found else None


class RoceFacts(NamedTuple):
    network: NetworkFacts
    qos: QosFacts
    unconfirmed: bool
    pasted: Dict[str, Dcb]


def cm_tos_path(port: Port) -> str:
    return f"{RDMA_CM}/{port.device}/ports/{port.port}/default_roce_tos"


def verbs_tos_path(port: Port) -> str:
    return f"{DEVICES}/{port.device}/tc/{port.port}/traffic_class"


def physical_interfaces(port: Port) -> List[str]:
    return [member.netdev for member in port.members] if port.members else list(filter(None, [netdev_of(port)]))


def ethernet_ports(ports: Sequence[Port]) -> List[Port]:
    return [port for port in ports if port.link_layer == "Ethernet"]


def read_roce(evidence: Evidence, ports: Sequence[Port]) -> RoceFacts:
    dcb, congestion, lldpad, pasted = map(evidence.output, ("roce-dcb", "roce-congestion", "roce-lldpad", PASTED))
    paths = (path(port) for port in ethernet_ports(ports) for path in (cm_tos_path, verbs_tos_path))
    qos = QosFacts(
        asked=dcb is not None,
        dcb=read_dcb(dcb.stdout) if dcb and dcb.ok else None,
        files={
            **{path: evidence.texts[path].strip() for path in paths if path in evidence.texts},
            **dict(re.findall(r"(?m)^(/sys/\S+):(-?[0-9]+)$", congestion.stdout if congestion else "")),
        },
        lldpad=bool(lldpad and lldpad.stdout.strip() == "active"),
    )
    network, is_unconfirmed = read_network(evidence, ROCE, ports), bool(evidence.exists(UNCONFIRMED))
    return RoceFacts(network, qos, is_unconfirmed, read_dcb(pasted.stdout) if pasted else {})


ROCE_FACTS = FactReader(ROCE, RoceFacts, ROWS, lambda evidence, survey: read_roce(evidence, survey.ports))
