# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: evidence
short_description: Collect the evidence for a Linkup run's survey
description:
  - Reads the files and runs the read-only commands that the controller lists. The controller interprets them, so that
    a host has little code to unpack and compile. M(linkup.rdma.facts) does both on the host.
  - It can also run the quick probe, with the C(linkup-probe) that C(linkup.rdma.provision) has installed.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  table:
    description: What to collect, in a packed form.
    type: str
    required: true
  topics:
    description: As for M(linkup.rdma.facts).
    type: list
    elements: str
    default: []
  ahead:
    description:
      - By subject, the read-only work to do ahead of its stage.
      - For C(probe), the C(options) of M(linkup.rdma.probe), the C(source) that C(linkup-probe) must be built from, and
        the path of the C(record) that says what is installed.
    type: dict
    default: {}
  reuse:
    description: With the topic V(card_settings), take the firmware tools' saved answers if nothing has changed since.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Collect only what every table starts with
  linkup.rdma.evidence:
    table: eAGLjgUAARUAuQ==
"""

RETURN = r"""
evidence:
  description: What was collected, in a packed form.
  returned: success
  type: str
facts:
  description: For C(probe), the C(digest) of the installed C(linkup-probe), and in C(quick) its result if it ran.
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

import gc

# Most of this module's short life is spent importing, and the probe forks. Collecting would only slow both.
if __name__ == "__main__":
    gc.disable()

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.evidence.evidence import Evidence
from ..module_utils.evidence.live import collect
from ..module_utils.evidence.transport import pack_evidence, unpack_table
from ..module_utils.subjects.probe.installed import inspect_and_run

ARGUMENT_SPEC: Options = {
    # It is no secret, but it would fill the host's log and come back in the result.
    "table": {"type": "str", "required": True, "no_log": True},
    "topics": {"type": "list", "elements": "str", "default": []},
    "ahead": {"type": "dict", "default": {}},
    "reuse": {"type": "bool", "default": False},
}


def collect_evidence(options: Options, outcome: Outcome) -> None:
    rows, topics = unpack_table(options["table"]), options["topics"]
    if "card_settings" in topics:
        # Imported here, so that only a host with card settings compiles it.
        from ..module_utils.evidence.saved_answers import collect_saving

        evidence = collect_saving(rows, topics, options["reuse"])
    else:
        evidence = collect(rows, topics)
    _remove_sm_keys(evidence)
    facts = {"probe": inspect_and_run(options["ahead"].get("probe"), evidence)}
    outcome.returns({"evidence": pack_evidence(evidence), "facts": facts})


def _remove_sm_keys(evidence: Evidence) -> None:
    """A row's filter misses a key in a comment or under a misspelt name, and no key may leave the host."""
    for path in [path for path in evidence.texts if "/opensm.conf" in path]:
        # Imported here, so that only a subnet manager's host compiles it.
        from ..module_utils.subjects.opensm.options import without_secrets

        evidence.texts[path] = without_secrets(evidence.texts[path]) or ""


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, collect_evidence)
