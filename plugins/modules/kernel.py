# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: kernel
short_description: Keep the cards' modules in the running kernel and in the one that boots next
description:
  - Finds the kernel that GRUB will boot next, or else takes the newest, and checks it from its files.
  - Repairs what it can in both kernels. It installs the extra-modules package, reinstalls a package whose modules are
    gone, has DKMS build added modules, runs depmod, and rebuilds an initramfs that is missing or stale.
  - Fails if the next kernel would still not bring the cards up. It never installs or chooses another kernel, and
    never reboots.
extends_documentation_fragment:
  - linkup.rdma.common
options: {}
notes:
  - Check mode shows the first repair for each kernel. A real run may find that another is needed after it.
"""

EXAMPLES = r"""
- name: After an upgrade, make sure that the reboot will not cost the cards
  linkup.rdma.kernel:
  become: true
"""

RETURN = r"""
running:
  description: The release of the running kernel.
  returned: always
  type: str
next:
  description: The release of the kernel that boots next, or V(null) on a host with no kernel on its own disk.
  returned: always
  type: str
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
from ..module_utils.subjects.kernel.apply import converge

ARGUMENT_SPEC: Options = {}

if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, lambda _, outcome: converge(outcome))
