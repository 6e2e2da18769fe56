# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: retire
short_description: Remove what Linkup configured on a host
description:
  - The work of the playbook C(linkup.rdma.retire). Stops Linkup's opensm once a standby can take over.
    Removes Linkup's IPoIB interfaces, files and records. Packages, firmware and port modes stay.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  last_manager:
    description: Whether to stop a master that has no standby.
    type: str
    choices: [refuse, allow]
    default: refuse
  sm_timeout:
    description: Seconds to wait for a standby to take over.
    type: int
    default: 30
"""

EXAMPLES = r"""
- name: Take the host out
  linkup.rdma.retire:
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
from ..module_utils.maintenance.reapply import cleanup as reapply
from ..module_utils.subjects.gpu import cleanup as gpu
from ..module_utils.subjects.ipoib import cleanup as ipoib
from ..module_utils.subjects.opensm import cleanup as opensm
from ..module_utils.subjects.retire.apply import retire
from ..module_utils.subjects.roce import cleanup as roce

ARGUMENT_SPEC: Options = {
    "last_manager": {"type": "str", "choices": ["refuse", "allow"], "default": "refuse"},
    "sm_timeout": {"type": "int", "default": 30},
}


def work(options: Options, outcome: Outcome) -> None:
    hand_over = opensm.cleanup(options["last_manager"] == "allow", options["sm_timeout"])
    retire([reapply.CLEANUP, hand_over, roce.CLEANUP, ipoib.CLEANUP, gpu.CLEANUP], outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, work)
