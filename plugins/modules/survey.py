# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: survey
short_description: Survey a host for a Linkup run
description:
  - Runs M(linkup.rdma.evidence), and keeps the survey on the controller for the plan and the report.
  - This is an action on the controller, and a building block of Linkup's roles, such as C(linkup.rdma.survey).
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  role:
    description: The role that is starting, without the collection's name. Empty in Linkup's playbooks.
    type: str
    default: ""
"""

EXAMPLES = r"""
- name: Survey a host for a Linkup run
  linkup.rdma.survey:
"""

RETURN = r"""
{}
"""
