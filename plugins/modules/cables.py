# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: cables
short_description: Read the cable and the signal quality of ports
description:
  - Runs C(mstlink), or C(mlxlink), for each port that is named. It changes nothing, and clears no counter.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  functions:
    description: The PCI address of each port.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Read one cable
  linkup.rdma.cables:
    functions: ["0000:41:00.0"]
"""

RETURN = r"""
cables:
  description: The reading for each address. One is absent if the tool is missing or gave no reading.
  returned: success
  type: dict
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

from ..module_utils.base.identifiers import parse_pci
from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.subjects.cabling.api import ReadCablesResult
from ..module_utils.subjects.cabling.mstlink import read_live

ARGUMENT_SPEC: Options = {"functions": {"type": "list", "elements": "str", "required": True}}


def read_cables(options: Options, outcome: Outcome) -> None:
    outcome.returns(ReadCablesResult(read_live([parse_pci(each) for each in options["functions"]])))


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, read_cables)
