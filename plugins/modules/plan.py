# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: plan
short_description: Plan the rest of a Linkup run
description:
  - Compares the inventory with the latest surveys, once for all hosts, and prints what is new in the plan.
  - This is an action on the controller, and a building block of Linkup's roles, such as C(linkup.rdma.survey).
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options: {}
"""

EXAMPLES = r"""
- name: Plan the rest of a Linkup run
  linkup.rdma.plan:
"""

RETURN = r"""
{}
"""
