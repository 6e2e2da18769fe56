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
      - The ports that must work, as in C(rdma_ports).
      - By default, those in the record that C(linkup.rdma.provision) left on the host, or else all that have a link.
    type: list
    elements: dict
  recorded:
    description:
      - V(true) adds the ports that the host's record lists as proven, unless O(ports) excludes them.
      - V(false) ignores the record. By default it is read only if O(ports) is empty.
    type: bool
  link_checks:
    description:
      - Whether to name a port that is missing, down, slow, or in another mode or fabric than the record has.
      - The playbooks turn this off, since they check the links from a full survey.
    type: bool
    default: true
  for_peers:
    description: At any level, also return what V(peer) returns.
    type: bool
    default: false
  level:
    description:
      - V(quick) makes the transfers, at sizes from 1 byte to 64 KiB.
      - V(bandwidth) then streams WRITEs on the card's NUMA node, and warns if they are slow for the link and the slot.
      - V(soak) streams for longer, and warns if the port's error counters rise.
      - V(peer) is V(quick), and also returns what is needed to pair ports for M(linkup.rdma.probe_peer).
    type: str
    choices: [quick, bandwidth, soak, peer]
    default: quick
  duration:
    description: Seconds to stream for. By default 2 for V(bandwidth) and 60 for V(soak).
    type: float
  wait:
    description: Seconds to wait for the ports to become ACTIVE.
    type: float
    default: 0
  timeout:
    description: Seconds after which a port's probe is ended and reported as hung. Streaming is given more.
    type: float
    default: 20
  user:
    description:
      - Who to probe as. By default C(nobody) when run as root, with the memlock limit of a fresh login.
      - V(root) hides memlock and permission faults.
    type: str
  addresses:
    description:
      - IP addresses of this host, best first. A RoCE port that has one of them uses its GID, and so its VLAN.
      - A C(network) in O(ports) goes before this.
    type: list
    elements: str
    default: []
  traffic_class:
    description:
      - The ToS with which RoCE ports send, from 0 to 255. DSCP 26 with ECN is V(106).
      - By default, the port's C(default_roce_tos) for RDMA-CM, or else 0.
    type: int
notes:
  - Loopback traffic does not leave the card. M(linkup.rdma.probe_peer) crosses the fabric.
  - An InfiniBand port that is a full member of no partition may not talk to itself. It is not proven, with a warning.
"""

EXAMPLES = r"""
- name: Prove every port that has a link
  linkup.rdma.probe:
  become: true

- name: Soak one port for ten minutes, as the user who runs the jobs
  linkup.rdma.probe:
    ports:
      - match: {pci: "0000:41:00.0", port: 1}
    level: soak
    duration: 600
    user: slurm
  become: true
"""

RETURN = r"""
ports:
  description: One entry for each port that was tried. A key is absent if the probe did not get that far.
  returned: always
  type: list
  elements: dict
  contains:
    device: {description: The RDMA device., type: str, sample: mlx5_0}
    port: {description: The port's number in that device., type: int}
    proven: {description: Whether all transfers delivered the right bytes., type: bool}
    level: {description: The level that was asked for., type: str}
    transport: {description: "C(InfiniBand), C(RoCE v1), C(RoCE v2) or C(iWARP).", type: str}
    mtu: {description: The active MTU in bytes., type: int}
    gid: {description: The GID that was used., type: str}
    gid_index: {description: "On RoCE, its place in the table.", type: int}
    traffic_class: {description: "On RoCE, the ToS that was used, unless it is 0.", type: int}
    lid: {description: "On InfiniBand, the LID.", type: int}
    pkeys: {description: "On InfiniBand, the port's P_Keys.", type: list, elements: str}
    pkey: {description: The one that was used., type: str}
    pkey_index: {description: Its place in the table., type: int}
    operations: {description: The kinds of transfer that were verified., type: list, elements: str}
    sizes: {description: Their sizes in bytes., type: list, elements: int}
    bandwidth_gbps: {description: What the stream of WRITEs reached., type: float}
    ceiling_gbps: {description: What the link and the slot allow; null for a software device., type: float}
    bytes_moved: {description: By the stream., type: int}
    seconds: {description: How long the stream took., type: float}
    numa_node: {description: Where the stream ran; null if it was not bound., type: int}
    counters: {description: How far each error counter rose during a soak., type: dict}
    network: {description: "At the peer level, the IP network of a RoCE v2 port.", type: str}
    ready_for_peer: {description: "At the peer level, whether the port can be paired.", type: bool}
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
from ..module_utils.subjects.probe.host import probe_as_module

ARGUMENT_SPEC: Options = {
    "ports": {"type": "list", "elements": "dict"},
    "recorded": {"type": "bool"},
    "link_checks": {"type": "bool", "default": True},
    "for_peers": {"type": "bool", "default": False},
    "level": {"type": "str", "choices": ["quick", "bandwidth", "soak", "peer"], "default": "quick"},
    "duration": {"type": "float"},
    "wait": {"type": "float", "default": 0},
    "timeout": {"type": "float", "default": 20},
    "user": {"type": "str"},
    "addresses": {"type": "list", "elements": "str", "default": []},
    "traffic_class": {"type": "int"},
}


def probe(options: Options, outcome: Outcome) -> None:
    outcome.returns({"ports": []})
    proofs, outcome.findings = probe_as_module(options)
    outcome.returns({"ports": [proof.entry for proof in proofs]})


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, probe)
