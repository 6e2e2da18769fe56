# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
name: batches
author:
  - The Linkup developers
short_description: Give a play the hosts that have work in a stage
description:
  - Used by Linkup's playbooks, so that a host with nothing to do never enters a play.
  - Gives the batches of the first stage, then those of the next; a host is in the first batch that names it.
  - Gives no host if tags or a condition have skipped the survey.
extends_documentation_fragment:
  - linkup.rdma.private
options:
  _terms:
    description: The stages of the plan.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Install the drivers where they are lacking
  hosts: "{{ lookup('linkup.rdma.batches', 'drivers').hosts }}"
  tasks:
    - name: Take the steps that an earlier play has planned
      linkup.rdma.stage:
        name: drivers
"""

RETURN = r"""
_value:
  description: One mapping, with values for the play keywords C(hosts) and C(serial).
  type: dict
"""

from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.runner.store import Store

# An empty list is an error, and an unknown name a warning.
NO_HOSTS = ["!all"]
# With these options, Ansible works out the plays and runs none.
_ONLY_LOOKING = ("syntax", "listhosts", "listtasks", "listtags")


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, **options: Any) -> list[dict[str, Any]]:
        if not variables["groups"]["all"] and not any(map(context.CLIARGS.get, _ONLY_LOOKING)):
            raise AnsibleError("No host was surveyed: the inventory that -i names is empty.")
        hosts: dict[str, None] = {}
        sizes = []
        for batch in (batch for stage in terms for batch in Store().batches(str(stage))):
            before = len(hosts)
            hosts.update(dict.fromkeys(batch))
            sizes.append(len(hosts) - before)
        return [{"hosts": list(hosts) or NO_HOSTS, "serial": [size for size in sizes if size] or [0]}]
