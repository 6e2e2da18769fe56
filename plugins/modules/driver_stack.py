# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: driver_stack
short_description: Change between the distribution's RDMA stack and NVIDIA's DOCA-OFED
description:
  - The work behind C(rdma_driver). The host must reboot after a change, and the rollout sees to that.
  - Before it touches the old stack, the module simulates the transaction, downloads and verifies the packages, and
    builds the modules for the running and the next kernel. If the change fails all the same, it goes back.
  - It never installs NVIDIA's firmware updater.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  state:
    description:
      - V(prepared) does all that leaves the old stack as it is. V(installed) also replaces the stack.
      - Both pin a DOCA version that the host already has.
    type: str
    choices: [prepared, installed]
    required: true
  doca:
    description: The DOCA version, such as V(3.2.1). Without it, the wanted stack is the distribution's.
    type: str
  repository:
    description: The URL of a mirror of NVIDIA's repositories, or of the one repository for this host.
    type: str
  key:
    description: The URL of the key that signs the repository. The default is the key in the repository.
    type: str
  key_file:
    description: That key as a file on the host, in a list of one.
    type: list
    elements: path
    default: []
  package:
    description: NVIDIA's offline package C(doca-host) on the host, in a list of one. It is unpacked, and not installed.
    type: list
    elements: path
    default: []
  cards:
    description: Only for an image being built. The card models that it must serve.
    type: list
    elements: str
    default: []
  device_names:
    description: As in M(linkup.rdma.drivers).
    type: str
    choices: [keep, kernel, persistent]
    default: keep
  sm_inbox_on_ndr:
    description: Whether a subnet manager on an NDR or XDR link may go back to the distribution's opensm.
    type: str
    choices: [refuse, allow]
    default: refuse
  drain:
    description: A shell command that takes the host out of service before its stack is replaced.
    type: str
  resume:
    description: A shell command that brings the host back if the change is refused after the drain.
    type: str
  last_manager:
    description: Whether the stack may be replaced on the fabric's only live subnet manager.
    type: str
    choices: [refuse, allow]
    default: refuse
  vfs_in_use:
    description: As in M(linkup.rdma.activate), whose reboot follows.
    type: str
    choices: [refuse, allow]
    default: refuse
  foreign_settings:
    description: As in M(linkup.rdma.activate).
    type: str
    choices: [refuse, allow]
    default: refuse
  ports:
    description: As in M(linkup.rdma.activate).
    type: list
    elements: dict
    default: []
notes:
  - Check mode does not contact the repository, and builds nothing.
"""

EXAMPLES = r"""
- name: Download and test DOCA-OFED, and leave the stack as it is
  linkup.rdma.driver_stack:
    state: prepared
    doca: 3.2.1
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
from ..module_utils.maintenance.options import read_care
from ..module_utils.subjects.driver_stack.api import INSTALLED, PREPARED
from ..module_utils.subjects.driver_stack.apply import SubnetManager, Task, converge
from ..module_utils.subjects.driver_stack.compare import Wanted, parse_doca_version
from ..module_utils.subjects.drivers.naming import CHOICES, KEEP
from ..module_utils.subjects.opensm import moving

_PERMISSION = {"type": "str", "choices": ["refuse", "allow"], "default": "refuse"}
ARGUMENT_SPEC: Options = {
    "state": {"type": "str", "choices": [PREPARED, INSTALLED], "required": True},
    "doca": {"type": "str"},
    "repository": {"type": "str"},
    "key": {"type": "str", "no_log": False},
    "key_file": {"type": "list", "elements": "path", "default": [], "no_log": False},
    "package": {"type": "list", "elements": "path", "default": []},
    "cards": {"type": "list", "elements": "str", "default": []},
    "device_names": {"type": "str", "choices": CHOICES, "default": KEEP},
    "sm_inbox_on_ndr": _PERMISSION,
    "drain": {"type": "str"},
    "resume": {"type": "str"},
    "last_manager": _PERMISSION,
    "vfs_in_use": _PERMISSION,
    "foreign_settings": _PERMISSION,
    "ports": {"type": "list", "elements": "dict", "default": []},
}


def main(options: Options, outcome: Outcome) -> None:
    task = Task(
        options["state"],
        Wanted(options["doca"] and parse_doca_version(options["doca"]), options["repository"], options["key"]),
        next(iter(options["package"]), None),
        next(iter(options["key_file"]), None),
        options["cards"],
        options["device_names"],
        read_care({**options, "wait": 0})._replace(foreign_settings=options["foreign_settings"]),
    )
    if task.models:
        opensm = SubnetManager(lambda _: False, lambda: None, moving.keep_from_starting)
    else:
        on_ndr = options["sm_inbox_on_ndr"] == "allow"
        opensm = SubnetManager(lambda to_vendor: moving.check(to_vendor, on_ndr), moving.save, moving.restore)
    converge(task, opensm, outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, main)
