# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
name: batches
author:
  - The Linkup developers
short_description: Give a play the hosts that have work in a stage
description:
  - Used by Linkup's playbooks, so that a host with nothing to do never enters a play.
  - Gives no host if tags or a condition have skipped the survey.
extends_documentation_fragment:
  - linkup.rdma.private
options:
  _terms:
    description: The stage of the plan.
    type: str
    required: true
  show:
    description:
      - V(hosts) gives the value for the play keyword C(hosts), V(batches) a list of hosts for each batch, and V(count)
        the number of batches. A host is only in the first batch that names it.
    type: str
    choices: [hosts, batches, count]
    default: hosts
"""

EXAMPLES = r"""
- name: Install the drivers where they are lacking
  hosts: "{{ lookup('linkup.rdma.batches', 'drivers') }}"
  tasks:
    - name: Take the steps that an earlier play has planned
      linkup.rdma.stage:
        name: drivers
"""

RETURN = r"""
_value:
  description: What O(show) asks for.
  type: raw
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.runner.batches import batches_of, play_hosts, require_hosts


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, show: str = "hosts") -> list[object]:
        require_hosts(variables)
        stage = str(terms[0])
        if show == "hosts":
            return [play_hosts(stage)]
        return [batches_of(stage) if show == "batches" else len(batches_of(stage))]
