# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: start
short_description: Validate the inventory and start a Linkup run
description:
  - Reads every host's C(rdma_) variables and fails with all validation errors at once, before any host is contacted.
  - This is an action on the controller, and a building block of Linkup's roles, such as C(linkup.rdma.survey).
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  goal:
    description: What the run is for. V(validate) plans no change.
    type: str
    choices: [provision, validate, reboot, retire]
    default: provision
  role:
    description: The role that is starting, without the collection's name. Empty in Linkup's playbooks.
    type: str
    default: ""
  caller:
    description: V(playbook-first-try) does nothing if the task has a condition or the inventory is invalid.
    type: str
    choices: [role, playbook, playbook-first-try]
    default: role
"""

EXAMPLES = r"""
- name: Validate the inventory and start a Linkup run
  linkup.rdma.start:
    goal: validate
"""

RETURN = r"""
{}
"""
