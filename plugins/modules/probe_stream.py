# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: probe_stream
short_description: Take one step of the fabric's speed test on a host
description:
  - A process on the host holds the queue pairs and streams between the steps. It ends with V(close), or after ten
    minutes without a step. It opens no network port and writes no file.
  - In check mode it does nothing.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  step:
    description:
      - V(open) starts the process, and V(close) ends it.
      - V(connect) stops each port's stream, and connects the port to its next partner if it has one.
      - V(ping) measures the latency, V(start) starts the stream, and V(read) returns its speed.
    type: str
    choices: [open, connect, ping, start, read, close]
    required: true
  orders:
    description: By port name. For V(connect), each has the partner's C(end) as C(other), and C(partition).
    type: dict
    default: {}
  session:
    description: What V(open) returned.
    type: str
  seconds:
    description: For V(read), how long a time to take the mean of.
    type: float
    default: 0
  label:
    description: Anything that names the round. It is only returned.
    type: str
  ports:
    description: For V(open), as in C(rdma_ports).
    type: list
    elements: dict
  timeout:
    description: Seconds after which a port's step is ended.
    type: float
    default: 20
  user:
    description: For V(open), who to stream as. See M(linkup.rdma.probe).
    type: str
  addresses:
    description: For V(open), as for M(linkup.rdma.probe).
    type: list
    elements: str
    default: []
  traffic_class:
    description: For V(open), as for M(linkup.rdma.probe).
    type: int
"""

EXAMPLES = r"""
- name: Get a port ready
  linkup.rdma.probe_stream:
    step: open
    orders: {mlx5_0/1: {}}
"""

RETURN = r"""
session:
  description: What the later steps on this host need; null if no port could be opened, and after V(close).
  returned: success
  type: str
ports:
  description: By port, the C(end) for its next partner, and any of C(partner), C(gbps), C(latency_us) and C(failure).
  returned: success
  type: dict
label:
  description: As it was given.
  returned: success
  type: str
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

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.subjects.probe.api import StreamArgs, StreamOrder
from ..module_utils.subjects.probe.stream_steps import take_step
from ..module_utils.subjects.probe.targets import check_seconds

ARGUMENT_SPEC: Options = {
    "step": {"type": "str", "choices": ["open", "connect", "ping", "start", "read", "close"], "required": True},
    "orders": {"type": "dict", "default": {}},
    "session": {"type": "str"},
    "seconds": {"type": "float", "default": 0},
    "label": {"type": "str"},
    "ports": {"type": "list", "elements": "dict"},
    "timeout": {"type": "float", "default": 20},
    "user": {"type": "str"},
    "addresses": {"type": "list", "elements": "str", "default": []},
    "traffic_class": {"type": "int"},
}


def work(options: Options, outcome: Outcome) -> None:
    check_seconds("timeout", options["timeout"], 0.1)
    orders = {name: StreamOrder(**order) for name, order in options["orders"].items()}
    if not outcome.check_mode:
        outcome.returns(take_step(StreamArgs(**{**options, "orders": orders})))


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, work)
