# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: gpu
short_description: List a GPU host's rails for NCCL and UCX, and clear ACS between them and the GPUs
description:
  - Keeps a block in C(/etc/nccl.conf) and C(/etc/ucx/ucx.conf) with the names that the rails have now.
    Other lines stay.
  - It does not repeat this at the next boot. The role C(linkup.rdma.gpu) and C(provision) do.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  ports:
    description:
      - Entries as in C(rdma_ports). The ports that get C(gpu) set to V(true) are the rails.
      - If no entry has that, the blocks are removed.
    type: list
    elements: raw
    required: true
  pkey:
    description:
      - The partition for jobs on InfiniBand rails, such as V(0x0010). NCCL is given its index in the P_Key table.
      - While a rail is not ACTIVE and none has the key, the module waits for up to 60 seconds.
    type: str
  traffic_class:
    description: The ToS byte for jobs on RoCE rails, such as V(106).
    type: int
  acs:
    description:
      - V(clear) turns ACS redirection off on the bridges between each rail and its GPUs.
      - That is refused in a guest, with Data Direct cards, and where a device under such a bridge has virtual functions
        or is given to a guest. If such a device appears later, either value turns the redirection on again.
    type: str
    choices: [report, clear]
    default: report
"""

EXAMPLES = r"""
- name: Give NCCL and UCX the ConnectX-7 ports
  linkup.rdma.gpu:
    ports:
      - match: {model: ConnectX-7}
        gpu: true
    acs: clear
  become: true
"""

RETURN = r"""
variables:
  description: The settings, as environment variables.
  returned: success
  type: dict
  sample: {NCCL_IB_HCA: "=mlx5_0:1,mlx5_1:1", UCX_NET_DEVICES: "mlx5_0:1,mlx5_1:1"}
changes:
  description: What was changed, or in check mode would be.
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
from ..module_utils.maintenance.reapply.run import exclusive
from ..module_utils.subjects.gpu.api import CLEAR, REPORT
from ..module_utils.subjects.gpu.apply import converge
from ..module_utils.subjects.gpu.compare import parse_args

ARGUMENT_SPEC: Options = {
    "ports": {"type": "list", "elements": "raw", "required": True},
    "pkey": {"type": "str", "no_log": False},
    "traffic_class": {"type": "int"},
    "acs": {"type": "str", "choices": [REPORT, CLEAR], "default": REPORT},
}


def configure(options: Options, outcome: Outcome) -> None:
    args = parse_args(options)
    with exclusive():
        converge(args, outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, configure)
