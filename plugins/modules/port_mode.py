# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: port_mode
short_description: Set ports to InfiniBand or Ethernet
description:
  - On ConnectX-4 and later it stores C(LINK_TYPE) on the card with mstconfig or MFT. The mode then is pending until
    M(linkup.rdma.activate) or a reboot.
  - On ConnectX-3 and older it switches the ports through the driver, and writes the types to the file that this
    host's RDMA stack reads at boot. That replaces C(connectx_port_config) and needs no mstconfig.
  - Such a switch takes both ports of the card down. It is refused if the card carries this SSH connection, has RDMA
    users or hosts the only live subnet manager.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.interruption
options:
  ports:
    description:
      - Entries as in C(rdma_ports). Each has a C(match) with any of C(pci), C(psid), C(guid), C(model), C(device)
        and C(port), and a C(mode) of V(ib), V(eth) or V(auto). Only ConnectX-3 and older can do V(auto).
    type: list
    elements: dict
    required: true
  apply:
    description:
      - When ConnectX-3 and older switch. V(now), or V(later), which only writes the file for the next boot.
    type: str
    default: now
seealso:
  - module: linkup.rdma.activate
"""

EXAMPLES = r"""
- name: Set every port to InfiniBand
  linkup.rdma.port_mode:
    ports:
      - mode: ib
  become: true

- name: Give one card InfiniBand on port 1 and Ethernet on port 2
  linkup.rdma.port_mode:
    ports:
      - {match: {pci: "0000:41:00.0", port: 1}, mode: ib}
      - {match: {pci: "0000:41:00.0", port: 2}, mode: eth}
  become: true
"""

RETURN = r"""
pending:
  description: The PCI addresses of the cards whose new mode waits for a reset or a reboot.
  returned: success
  type: list
  elements: str
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: ["set 0000:41:00.0: port 1 eth -> ib"]
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.maintenance.options import CARE_SPEC, read_care
from ..module_utils.maintenance.policies import parse_choice, read_option
from ..module_utils.subjects.port_mode.api import LATER, NOW
from ..module_utils.subjects.port_mode.apply import converge

ARGUMENT_SPEC: Options = {
    "ports": {"type": "list", "elements": "dict", "required": True},
    "apply": {"type": "str", "default": "now"},
    **CARE_SPEC,
}


def set_modes(options: Options, outcome: Outcome) -> None:
    when = read_option(options, "apply", lambda value: parse_choice(value, NOW, LATER))
    converge(read_care(options), when == NOW, outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, set_modes)
