# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: drivers
short_description: Install and load the RDMA stack for a host's cards
description:
  - Chooses packages and kernel modules from the cards' PCI ids, for mlx4, mlx5, mthca, qib and hfi1.
  - Installs the distribution's RDMA stack with its verbs providers, and mstflint unless MFT is there.
    On a host with MLNX_OFED or DOCA it installs nothing, so that the two stacks never mix.
  - Loads the modules now and at boot, and lifts the memlock limit for logins and systemd services.
  - Works on Debian, Ubuntu, EL 7 to 10 and SUSE, and fails on any other system.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  cards:
    description:
      - Only for an image being built, in a chroot or by Packer. The card models that it must serve, such as
        V(ConnectX-6).
      - The stack is installed and configured for each kernel in the image. Nothing is started or loaded, and the build
        machine's own cards and kernel play no part.
    type: list
    elements: str
    default: []
  device_names:
    description:
      - rdma-core has a udev rule that renames C(mlx5_0) after its slot, as in C(ibp65s0), when the device next appears.
      - V(keep) leaves the host the names that it has. Where the module installs rdma-core, those are the kernel's.
      - V(kernel) switches the rule off, from the next boot.
      - V(persistent) leaves it on. Where the distribution ships no rule that renames, the module writes one.
    type: str
    choices: [keep, kernel, persistent]
    default: keep
notes:
  - A login or a service that is already running keeps its old memlock limit until it is started again.
  - A module that a file in C(modprobe.d) blocks is not loaded. The module fails and names the file.
  - A host with no card is left as it is, with a warning.
"""

EXAMPLES = r"""
- name: Install and load the RDMA stack
  linkup.rdma.drivers:
  become: true

- name: Prepare an image for the cards that it will meet
  linkup.rdma.drivers:
    cards: [ConnectX-6, ConnectX-7]
  become: true
"""

RETURN = r"""
families:
  description: The driver families of the host's cards, or of O(cards).
  returned: success
  type: list
  elements: str
  sample: [mlx5]
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: ["load mlx5_ib, ib_umad"]
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.subjects.drivers.apply import converge
from ..module_utils.subjects.drivers.image import prepare_image
from ..module_utils.subjects.drivers.naming import CHOICES, KEEP

ARGUMENT_SPEC: Options = {
    "cards": {"type": "list", "elements": "str", "default": []},
    "device_names": {"type": "str", "choices": CHOICES, "default": KEEP},
}


def main(options: Options, outcome: Outcome) -> None:
    if options["cards"]:
        prepare_image(options["cards"], options["device_names"], outcome)
    else:
        converge(options["device_names"], outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, main)
