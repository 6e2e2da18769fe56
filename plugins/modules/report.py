# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: report
short_description: Show the report of a Linkup run
description:
  - Finds the root cause of each fault, once for all hosts, prints the table and writes the report files.
  - This is an action on the controller, and a building block of Linkup's roles, such as C(linkup.rdma.report).
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options: {}
"""

EXAMPLES = r"""
- name: Show the report of a Linkup run
  linkup.rdma.report:
"""

RETURN = r"""
errors:
  description: For each host with an error, its findings as text.
  returned: success
  type: dict
"""
