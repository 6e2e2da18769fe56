# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: stage
short_description: Do a host's part of one stage of a Linkup run
description:
  - Runs the modules that the plan holds for this host, then surveys it again if it changed.
  - This is an action on the controller, and a building block of Linkup's roles, such as C(linkup.rdma.drivers).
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
- name: Do a host's part of one stage of a Linkup run
  linkup.rdma.stage:
    name: drivers
"""

RETURN = r"""
changes:
  description: What was changed, or in check mode would be.
  returned: changed
  type: list
  elements: str
"""
