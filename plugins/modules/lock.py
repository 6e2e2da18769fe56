# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: lock
short_description: Lock or release the hosts of a Linkup run
description:
  - Runs M(linkup.rdma.run_lock) where the plan asks for it, and has the lock renewed until it is released.
  - This is an action on the controller, and a building block of Linkup's roles.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  name:
    description: The stage.
    type: str
    choices: [lock-first, lock, unlock]
    required: true
"""

EXAMPLES = r"""
- name: Release the lock
  linkup.rdma.lock:
    name: unlock
"""

RETURN = r"""
{}
"""
