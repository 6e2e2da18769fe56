# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: rollout
short_description: Give a host its turn in a rollout of a Linkup run
description:
  - If the plan has the host in the present batch, runs its modules, surveys and probes it, then resumes it.
  - This is an action on the controller, and a building block of Linkup's roles, such as C(linkup.rdma.firmware).
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  name:
    description: The stage.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Give a host its turn in a rollout of a Linkup run
  linkup.rdma.rollout:
    name: firmware
"""

RETURN = r"""
changes:
  description: What was changed, or in check mode would be.
  returned: changed
  type: list
  elements: str
"""
