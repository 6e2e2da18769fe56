# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: activate
short_description: Load staged firmware, port modes and card settings with one reset or reboot
description:
  - Resets each card that has firmware, a port mode or settings pending, at level 3 of mstfwreset. Where a card cannot
    be reset, or a reset did not load everything, it reboots the host and waits for it, if O(activation)
    allows that.
  - Refuses while a card that would go down has RDMA users or hosts the only live subnet manager. It never resets a
    card that carries this SSH connection, and a BlueField or a multi-host card only if O(reset_shared) names it.
  - Reads back what runs, and waits until each port has the link that it had before.
  - It tries one reset and one reboot for each change, also across runs, and reports what neither loads.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.interruption
options:
  activation:
    description: How far to go. V(manual) only reports what is pending, V(reset) may reset cards, and V(reboot) may
      also reboot the host.
    type: str
    default: manual
  cards:
    description: The PCI addresses of the cards to work on. Without it, all; with an empty list, only O(resume) runs.
    type: list
    elements: str
  ports:
    description: Entries as in C(rdma_ports), for the ports whose link is worth waiting for even if they had none.
    type: list
    elements: dict
    default: []
  multi_host:
    description: The PCI addresses of cards that also serve other hosts. A board that is described as multi-host
      need not be listed.
    type: list
    elements: str
    default: []
  reset_shared:
    description: The PCI addresses of BlueField and multi-host cards that may be reset, with their other sides.
    type: list
    elements: str
    default: []
  foreign_settings:
    description:
      - V(refuse) or V(allow) a reset or a reboot that would also load a setting which somebody else has left pending.
      - Without this option, such a port mode is loaded, and any other such setting is refused.
    type: str
  keep_firmware:
    description: The PCI addresses of cards whose firmware must not change. The task fails if one has another staged.
    type: list
    elements: str
    default: []
  reason:
    description:
      - Reboots the host for this reason, such as a new kernel, even if no card has anything pending.
        Needs O(activation=reboot). With it, the task is not idempotent.
    type: str
  reboot_timeout:
    description: The most seconds to wait for the host to come back from a reboot.
    type: int
    default: 1200
seealso:
  - module: linkup.rdma.firmware
  - module: linkup.rdma.port_mode
  - module: linkup.rdma.card_settings
"""

EXAMPLES = r"""
- name: Load what is pending, with a reboot if need be
  linkup.rdma.activate:
    activation: reboot
    drain: systemctl stop slurmd
    resume: systemctl start slurmd
  become: true
"""

RETURN = r"""
pending:
  description: The cards that still have something staged, each with C(pci) and C(changes).
  returned: success
  type: list
  elements: dict
  sample: [{"pci": "0000:41:00.0", "changes": ["firmware 20.39.1002", "ib on port 1"]}]
rebooted:
  description: Whether the host was rebooted, or in check mode would be.
  returned: success
  type: bool
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: ["reset 0000:41:00.0 to load firmware 20.39.1002"]
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.identifiers import parse_pci
from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.maintenance.options import CARE_SPEC, read_care
from ..module_utils.maintenance.policies import parse_activation, parse_permission, read_option
from ..module_utils.maintenance.sharing import Sharing
from ..module_utils.subjects.activation.apply import converge

ARGUMENT_SPEC: Options = {
    "activation": {"type": "str", "default": "manual"},
    "cards": {"type": "list", "elements": "str"},
    "ports": {"type": "list", "elements": "dict", "default": []},
    "multi_host": {"type": "list", "elements": "str", "default": []},
    "reset_shared": {"type": "list", "elements": "str", "default": []},
    "foreign_settings": {"type": "str"},
    "keep_firmware": {"type": "list", "elements": "str", "default": []},
    "reason": {"type": "str"},
    "reboot_timeout": {"type": "int", "default": 1200},
    **CARE_SPEC,
}


def activate(options: Options, outcome: Outcome) -> None:
    allowed = read_option(options, "activation", parse_activation)
    multi_host, reset_shared = ([parse_pci(pci) for pci in options[name]] for name in ("multi_host", "reset_shared"))
    foreign = options["foreign_settings"] and read_option(options, "foreign_settings", parse_permission)
    care = read_care(options)._replace(sharing=Sharing(multi_host, reset_shared), foreign_settings=foreign)
    care = care._replace(keep_firmware=[parse_pci(pci) for pci in options["keep_firmware"]])
    converge(allowed, options["cards"], options["reason"], care, outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, activate)
