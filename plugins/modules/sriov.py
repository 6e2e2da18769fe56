# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: sriov
short_description: Make virtual functions, each with a stable GUID or MAC
description:
  - Gives each matching port its number of VFs. Sets each VF's GUID (InfiniBand) or MAC (Ethernet) and its link policy,
    then binds its driver.
  - A new number removes all VFs of the port. That is refused while one is in use. A VF that a guest or a container
    has taken keeps its GUID or MAC.
  - The card's firmware must allow the VFs already, and they last until the next boot. The playbook
    C(linkup.rdma.provision) also raises that limit, makes the VFs at each boot, and puts them into their partition.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  ports:
    description:
      - Entries as in C(rdma_ports). Each has a C(match), and C(vfs) as a number or with the keys C(count), C(link),
        C(bind) and C(salt). A port without C(vfs) is left alone, and V(0) removes its VFs.
    type: list
    elements: dict
    required: true
  host_name:
    description: The name from which the GUIDs and MACs are derived. Give C(inventory_hostname), as the playbooks do.
    type: str
    required: true
  vfs_in_use:
    description: V(refuse) or V(allow) taking a VF away from a guest, a container or a process.
    type: str
    default: refuse
  drain:
    description:
      - A shell command that takes the host out of service, and ends once it is idle. It runs only if existing VFs
        must go or be bound again.
    type: str
  resume:
    description: A shell command that brings the host back into service. It runs only on a host that O(drain) took out.
    type: str
seealso:
  - module: linkup.rdma.activate
"""

EXAMPLES = r"""
- name: Make eight VFs for virtual machines
  linkup.rdma.sriov:
    host_name: "{{ inventory_hostname }}"
    ports:
      - match: {pci: "0000:41:00.0"}
        vfs: {count: 8, bind: false}
  become: true
"""

RETURN = r"""
vfs:
  description:
    - The VFs of those ports, each with C(parent), C(number), C(pci), C(driver) and its wanted C(identity).
  returned: success
  type: list
  elements: dict
  sample:
    - {parent: "0000:41:00.0", number: 0, pci: "0000:41:00.1", identity: "02:5d:1e:a0:7c:31:9b:00", driver: mlx5_core}
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: ["make 8 VFs on 0000:41:00.0"]
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.devices.port_options import parse_requests
from ..module_utils.maintenance.policies import parse_permission, read_option
from ..module_utils.subjects.sriov.apply import Care, converge

ARGUMENT_SPEC: Options = {
    "ports": {"type": "list", "elements": "dict", "required": True},
    "host_name": {"type": "str", "required": True},
    "vfs_in_use": {"type": "str", "default": "refuse"},
    "drain": {"type": "str"},
    "resume": {"type": "str"},
}


def set_vfs(options: Options, outcome: Outcome) -> None:
    allowed = read_option(options, "vfs_in_use", parse_permission) == "allow"
    care = Care(options["drain"], options["resume"], allowed)
    converge(options["host_name"], parse_requests(options["ports"]), care, outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, set_vfs)
