# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: canary_marks
short_description: Mark a host as waiting for a canary
description:
  - Keeps C(/var/lib/linkup/canaries.json), by which any later run knows that a change is not proven yet.
  - Linkup's rollouts run it before they touch a canary, and after its proof.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  add:
    description: The marks that the host must have, each with C(change), C(canary), C(way_back) and C(ports).
    type: list
    elements: dict
    default: []
  clear:
    description: The marks that it must not have, in the same form. Any other mark stays.
    type: list
    elements: dict
    default: []
"""

EXAMPLES = r"""
- name: Hold a firmware version until gpu01 has proven it
  linkup.rdma.canary_marks:
    add:
      - {change: MT_0000000223-20.39.1002, canary: gpu01, way_back: "", ports: []}
  become: true
"""

RETURN = r"""
marks:
  description: The host's marks afterwards.
  returned: success
  type: list
  elements: dict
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

from ..module_utils.base.finding import InvalidValue
from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.maintenance import marks

ARGUMENT_SPEC: Options = {
    "add": {"type": "list", "elements": "dict", "default": []},
    "clear": {"type": "list", "elements": "dict", "default": []},
}


def set_marks(options: Options, outcome: Outcome) -> None:
    try:
        add, clear = ([marks.from_plain(mark) for mark in options[name]] for name in ("add", "clear"))
    except (KeyError, TypeError):
        raise InvalidValue("add, clear: a mark is malformed; give it change, canary, way_back and ports") from None
    marks.converge(add, clear, outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, set_marks)
