# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: probe
short_description: Prove that a host's ports carry RDMA
description:
  - Connects each port to itself with libibverbs, and compares the bytes of SEND, WRITE, READ and an atomic.
  - All ports are probed at once, each in a process of its own under a hard deadline.
  - Needs only Python and libibverbs. It changes nothing, so it also runs in check mode.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  ports:
    description:
      - The ports that must work, as in C(rdma_ports). By default, all that have a link.
    type: list
    elements: dict
  level:
    description: How much to prove.
    type: str
    choices: [quick]
    default: quick
  wait:
    description: Seconds to wait for the ports to become ACTIVE.
    type: float
    default: 0
  timeout:
    description: Seconds after which a port's probe is ended and reported as hung.
    type: float
    default: 20
  user:
    description:
      - Who to probe as. By default C(nobody) when run as root, with the memlock limit of a fresh login.
      - V(root) hides memlock and permission faults.
    type: str
"""

EXAMPLES = r"""
- name: Prove every port that has a link
  linkup.rdma.probe:
  become: true
"""

RETURN = r"""
ports:
  description: One entry for each port that was tried, with C(device), C(port) and C(proven).
  returned: always
  type: list
  elements: dict
changes:
  description: Always empty.
  returned: always
  type: list
  elements: str
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.module import Options, run_module
from ..module_utils.outcome import Outcome
from ..module_utils.probe.host import Settings, probe_host
from ..module_utils.selection import parse_requests

ARGUMENT_SPEC: Options = {
    "ports": {"type": "list", "elements": "dict"},
    "level": {"type": "str", "choices": ["quick"], "default": "quick"},
    "wait": {"type": "float", "default": 0},
    "timeout": {"type": "float", "default": 20},
    "user": {"type": "str"},
}


def probe(options: Options, outcome: Outcome) -> None:
    outcome.values["ports"] = []
    settings = Settings(*(options[name] for name in Settings._fields))
    outcome.values["ports"], outcome.findings = probe_host(parse_requests(options["ports"]), options["wait"], settings)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, probe)
