# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: reapply
short_description: Store settings that a host applies again at each boot and driver reload
description:
  - Writes C(/var/lib/linkup/reapply.json), and installs C(linkup-reapply) with its systemd units and udev rule.
  - Removes all of these with the last entry. It changes no card. The plan gives the options.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  subject:
    description: Whose entry this is. The entries of other subjects stay as they are.
    type: str
    required: true
  entry:
    description: The entry, with C(subject), C(order), C(cards) and C(options). Without it, the subject's is removed.
    type: dict
  source:
    description: Identifies the code of the program. The action on the controller sets it.
    type: str
  upload:
    description: A copy of the program on the host. The action on the controller sets it.
    type: path
"""

EXAMPLES = r"""
- name: Stop applying the RoCE settings at boot
  linkup.rdma.reapply:
    subject: roce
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
from ..module_utils.maintenance.reapply.apply import converge
from ..module_utils.maintenance.reapply.facts import Entry

ARGUMENT_SPEC: Options = {
    "subject": {"type": "str", "required": True},
    "entry": {"type": "dict"},
    "source": {"type": "str"},
    "upload": {"type": "path"},
}


def store(options: Options, outcome: Outcome) -> None:
    entry = Entry(**options["entry"]) if options["entry"] else None
    converge(options["subject"], entry, options["source"], options["upload"], outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, store)
