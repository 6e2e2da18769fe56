# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: card_settings
short_description: Store any mstconfig or mlxconfig setting on the cards
description:
  - Stores settings for the next boot of each matching card. They run after M(linkup.rdma.activate) or a reboot.
  - Checks each name and value against the card first, and writes nothing if one is wrong.
  - Stores all settings of the host or none. If a card refuses one, the earlier values are put back.
  - A setting that only appears once another is on, such as C(MAX_ACC_OUT_READ), is stored in the same run.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  cards:
    description:
      - Entries as in C(rdma_card_settings). A later entry wins.
      - C(match) chooses the cards as in C(rdma_ports), and C(settings) maps names to values.
      - C(others) is V(keep), or V(default) to put the settings that are not named back to their defaults.
      - C(allow) names the settings that may change although they can cut the host off or stop its boot.
    type: list
    elements: dict
    required: true
  ports:
    description:
      - Entries as in C(rdma_ports). No setting may contradict their C(mode) or C(vfs), and the card's limit is raised
        to their C(vfs). A C(match) can use their C(name).
    type: list
    elements: dict
    default: []
  validate_only:
    description: Only checks the names and values, and changes nothing.
    type: bool
    default: false
seealso:
  - module: linkup.rdma.activate
"""

EXAMPLES = r"""
- name: Tune each ConnectX-7 for GPUDirect
  linkup.rdma.card_settings:
    cards:
      - match: {model: ConnectX-7}
        settings: {ADVANCED_PCI_SETTINGS: true, MAX_ACC_OUT_READ: 44}
  become: true

- name: Load the settings
  linkup.rdma.activate:
    activation: reset
  become: true
"""

RETURN = r"""
pending:
  description: The PCI addresses of the cards whose settings wait for a reset or a reboot.
  returned: success, without O(validate_only)
  type: list
  elements: str
numbers:
  description: By card and setting, the number of each value that would be written.
  returned: with O(validate_only)
  type: dict
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: ["set 0000:41:00.0 NUM_VF_MSIX: default 11, current 11, next boot 11, wanted 15"]
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.devices.port_options import parse_requests
from ..module_utils.subjects.card_settings.apply import converge, validate
from ..module_utils.subjects.card_settings.entries import parse_entries

ARGUMENT_SPEC: Options = {
    "cards": {"type": "list", "elements": "dict", "required": True},
    "ports": {"type": "list", "elements": "dict", "default": []},
    "validate_only": {"type": "bool", "default": False},
}


def store(options: Options, outcome: Outcome) -> None:
    work = validate if options["validate_only"] else converge
    work(parse_entries(options["cards"]), parse_requests(options["ports"]), outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, store)
