# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: verdict
short_description: Say on which hosts one of Linkup's roles has not done its work
description:
  - Finds what the role refused or left undone, once for all hosts.
  - This is an action on the controller, and the last step of Linkup's roles, such as C(linkup.rdma.drivers).
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  role:
    description: The role, without the collection's name.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Find the hosts that did not get their drivers
  linkup.rdma.verdict:
    role: drivers
"""

RETURN = r"""
errors:
  description: For each host with an error, its findings as text.
  returned: success
  type: dict
"""
