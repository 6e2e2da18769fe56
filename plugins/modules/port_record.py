# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: port_record
short_description: Record a host's proven ports, and install linkup-probe
description:
  - Writes C(/var/lib/linkup/ports.json) and C(/usr/local/bin/linkup-probe). The plan gives the options.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  ports:
    description: The entries of the record.
    type: list
    elements: dict
    required: true
  source:
    description: Identifies the code of the probe. The action on the controller sets it.
    type: str
  install:
    description: Whether the action on the controller uploads the probe.
    type: bool
    default: false
  upload:
    description: A copy of the probe on the host. The action on the controller sets it.
    type: path
"""

EXAMPLES = r"""
- name: Record one port
  linkup.rdma.port_record:
    ports:
      - {device: mlx5_0, port: 1, connector: 1, pci: "0000:41:00.0", rate_gbps: 200, wanted: true, proof: fabric}
"""

RETURN = r"""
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
from ..module_utils.devices.port_record import RecordedPort
from ..module_utils.subjects.probe.recording import converge

ARGUMENT_SPEC: Options = {
    "ports": {"type": "list", "elements": "dict", "required": True},
    "source": {"type": "str"},
    "install": {"type": "bool", "default": False},
    "upload": {"type": "path"},
}


def record(options: Options, outcome: Outcome) -> None:
    converge([RecordedPort(**port) for port in options["ports"]], options["source"], options["upload"], outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, record)
