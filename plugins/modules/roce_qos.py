# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: roce_qos
short_description: Make RoCE ports lossless or lossy
description:
  - Sets the ToS for RDMA-CM and for the vendor's verbs, DSCP trust and map, ECN, the marking of congestion
    notifications (CNPs), the cable length and, last, PFC. It reads them all back.
  - A change of PFC takes the link down briefly. It is refused while RDMA programs use a link that has an address.
  - Where lldpad or the card's firmware owns DCBX, it leaves trust, map and PFC alone, and warns if they differ.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  qos:
    description:
      - V(lossless) or V(lossy), or a mapping with that as C(mode).
      - It may also have C(dscp) (26), C(priority) (3), C(cnp_dscp) (48), C(cnp_priority) (6) and C(cable) in metres.
    type: raw
    required: true
  ports:
    description: Written as C(rdma_ports). By default, each Ethernet port with a link and without the default route.
    type: list
    elements: raw
  management_link:
    description: V(refuse) or V(allow) a change to a port that carries the default route or this SSH connection.
    type: str
    default: refuse
  vfs_in_use:
    description: V(refuse) or V(allow) taking down a link whose virtual functions are in use.
    type: str
    default: refuse
  drain:
    description: A shell command that takes the host out of service. It runs before a link in use goes down.
    type: str
  resume:
    description: A shell command that brings a drained host back into service once its links are back.
    type: str
  wait:
    description: The most seconds to wait for the links to come back.
    type: int
    default: 120
notes:
  - A boot or a driver reload loses these settings. The role C(linkup.rdma.roce) also has the host apply them again.
"""

EXAMPLES = r"""
- name: Make the rails lossless, on DSCP 26 and priority 3
  linkup.rdma.roce_qos:
    qos: lossless
    ports:
      - match: {model: ConnectX-7}
  become: true
"""

RETURN = r"""
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.devices.port_options import parse_requests
from ..module_utils.maintenance.guards import Care
from ..module_utils.maintenance.policies import parse_permission, read_option
from ..module_utils.subjects.roce.qos import parse_qos
from ..module_utils.subjects.roce.qos_apply import converge

ARGUMENT_SPEC: Options = {
    "qos": {"type": "raw", "required": True},
    "ports": {"type": "list", "elements": "raw"},
    "management_link": {"type": "str", "default": "refuse"},
    "vfs_in_use": {"type": "str", "default": "refuse"},
    "drain": {"type": "str"},
    "resume": {"type": "str"},
    "wait": {"type": "int", "default": 120},
}


def configure(options: Options, outcome: Outcome) -> None:
    qos = read_option(options, "qos", parse_qos)
    care = Care(
        parse_requests(options["ports"]),
        options["drain"],
        options["resume"],
        wait=options["wait"],
        vfs_in_use=read_option(options, "vfs_in_use", parse_permission) == "allow",
    )
    is_allowed = read_option(options, "management_link", parse_permission) == "allow"
    converge(qos, care, is_allowed, outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, configure)
