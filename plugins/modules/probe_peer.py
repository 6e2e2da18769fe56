# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: probe_peer
short_description: Prove that a port carries RDMA to a port of another host
description:
  - Makes the transfers of M(linkup.rdma.probe) across the fabric. Ansible carries the addresses between the hosts,
    so no network port is opened.
  - One host calls and the other answers, in four steps. The playbooks choose the pairs,
    take these steps and say which end is to blame.
  - Between steps a background process holds the queue pairs. It ends by itself after ten minutes.
  - It changes nothing, so it also runs in check mode. iWARP is not supported.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  step:
    description:
      - V(offer), on the caller, returns its ends.
      - V(answer), on the callee, connects to those and returns its own.
      - V(exchange), on the caller, connects, moves the bytes and ends its session.
      - V(close) ends the callee's session.
    type: str
    choices: [offer, answer, exchange, close]
    required: true
  links:
    description: The connections. A port may answer many, and make one. V(close) only reads their counters.
    type: list
    elements: dict
    default: []
    suboptions:
      device:
        description: This host's RDMA device.
        type: str
        required: true
      port:
        description: The port's number in that device.
        type: int
        default: 1
      partition:
        description: On InfiniBand, the P_Key of a partition that both ports are in, one of them as a full member.
        type: str
        default: "0x7fff"
      other:
        description: For V(answer) and V(exchange), the C(end) that the other host's step returned.
        type: dict
      partner:
        description: Anything that names the other port. It is only returned.
        type: raw
  ports:
    description: As in C(rdma_ports), for the C(network) of each RoCE port.
    type: list
    elements: dict
  session:
    description: For V(exchange) and V(close), what this host's earlier step returned.
    type: str
  timeout:
    description: Seconds after which a port's step is ended and reported as hung.
    type: float
    default: 20
  user:
    description: For V(offer) and V(answer), who to probe as. See M(linkup.rdma.probe).
    type: str
  addresses:
    description: For V(offer) and V(answer), as for M(linkup.rdma.probe).
    type: list
    elements: str
    default: []
  traffic_class:
    description: For V(offer) and V(answer), as for M(linkup.rdma.probe).
    type: int
"""

EXAMPLES = r"""
- name: Prove the path from node01 to node02
  hosts: node01
  become: true
  gather_facts: false
  tasks:
    - name: Offer
      linkup.rdma.probe_peer:
        step: offer
        links: [{device: mlx5_0}]
      register: offered

    - name: Answer
      linkup.rdma.probe_peer:
        step: answer
        links: [{device: mlx5_0, other: "{{ offered.links[0].end }}"}]
      delegate_to: node02
      register: answered

    - name: Exchange
      linkup.rdma.probe_peer:
        step: exchange
        session: "{{ offered.session }}"
        links: [{device: mlx5_0, other: "{{ answered.links[0].end }}"}]
      register: exchanged

    - name: Close
      linkup.rdma.probe_peer:
        step: close
        session: "{{ answered.session }}"
      delegate_to: node02
      failed_when: not exchanged.links[0].proven
"""

RETURN = r"""
session:
  description: What the next step on this host needs; null if every port failed.
  returned: from V(offer) and V(answer)
  type: str
links:
  description: The connections that were given, without C(other), and what came of each.
  returned: always
  type: list
  elements: dict
  contains:
    end: {description: What the other host needs. Its form may change between releases., type: dict}
    proven: {description: "From V(exchange), whether all transfers delivered the right bytes.", type: bool}
    failure:
      description: What went wrong between the hosts, as a finding. Either end may be the cause, so the task succeeds.
      type: dict
    blames: {description: "V(this-end) or V(other-end), if one host alone is the cause.", type: str}
    echo:
      description: From V(exchange) on RoCE v2, how many datagrams were lost, and the DSCP that arrived at each end.
      type: dict
counters:
  description: By RoCE port, the packet, pause and discard counters of its priorities at the end of the step.
  returned: success
  type: dict
changes:
  description: Always empty.
  returned: always
  type: list
  elements: str
findings:
  description: What went wrong on this host, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.subjects.probe.peer_steps import take_step

ARGUMENT_SPEC: Options = {
    "step": {"type": "str", "choices": ["offer", "answer", "exchange", "close"], "required": True},
    "links": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "device": {"type": "str", "required": True},
            "port": {"type": "int", "default": 1},
            "partition": {"type": "str", "default": "0x7fff"},
            "other": {"type": "dict"},
            "partner": {"type": "raw"},
        },
    },
    "ports": {"type": "list", "elements": "dict"},
    "session": {"type": "str"},
    "timeout": {"type": "float", "default": 20},
    "user": {"type": "str"},
    "addresses": {"type": "list", "elements": "str", "default": []},
    "traffic_class": {"type": "int"},
}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, take_step, required_if=[("step", step, ["session"]) for step in ("exchange", "close")])
