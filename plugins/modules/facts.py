# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: facts
short_description: Survey a host's RDMA cards, ports and software
description:
  - Reads sysfs, a few files and the output of a few read-only commands. It loads no module and changes nothing.
  - Whatever could not be read is V(null). Without root, that is most of what needs a tool.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  topics:
    description:
      - The slower questions to ask as well. V(firmware) queries each card's flash, and V(port_mode) its
        configuration; both need root and mstflint or MFT. V(subnet-manager) asks the opensm on this host.
        V(ipoib) asks which network manager runs.
    type: list
    elements: str
    choices: [firmware, ipoib, port_mode, subnet-manager]
    default: [firmware, ipoib, port_mode, subnet-manager]
"""

EXAMPLES = r"""
- name: Survey the host, without asking the firmware tools
  linkup.rdma.facts:
    topics: []

- name: Show the ports that are not ACTIVE
  ansible.builtin.debug:
    msg: "{{ ansible_facts.rdma.ports | rejectattr('state', 'eq', 'ACTIVE') }}"
"""

RETURN = r"""
ansible_facts:
  description: The survey, under the key C(rdma).
  returned: success
  type: dict
  contains:
    rdma:
      description: All that Linkup knows of the host.
      type: dict
      contains:
        system:
          description: The distribution, its family, the kernel, and whether MLNX_OFED or DOCA is installed.
          type: dict
        cards:
          description: Each card, with its PCI address and functions, model, driver, PSID, firmware and PCIe link.
          type: list
          elements: dict
        ports:
          description: Each port, with its device, GUID, state, link layer, rate, LID, P_Keys and GIDs.
          type: list
          elements: dict
        stack:
          description: The RDMA packages, kernel modules, verbs devices and providers, and the memlock limits.
          type: dict
        kernels:
          description: The running kernel and the one that boots next, with their RDMA modules.
          type: dict
        firmware:
          description: What the firmware tools say of each card.
          type: dict
        opensm:
          description: The subnet manager on this host, and the master that each port sees.
          type: dict
        ipoib:
          description: The IPoIB interfaces.
          type: dict
        logs:
          description: The lines of the kernel's and opensm's logs that bear on RDMA.
          type: dict
        platform:
          description: What the tools of ESXi or illumos say. Null on Linux.
          type: dict
        dapl:
          description: The devices that DAPL's C(dat.conf) names. Null without that file.
          type: dict
        all_cards:
          description: Whether the PCI bus could be read, so that a card that is not listed is absent.
          type: bool
        all_ports:
          description: Whether a port that is not listed is absent.
          type: bool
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
from ..module_utils.plain import plain
from ..module_utils.survey.live import collect
from ..module_utils.survey.reader import TABLE, TOPICS, read_survey

ARGUMENT_SPEC: Options = {"topics": {"type": "list", "elements": "str", "choices": TOPICS, "default": TOPICS}}


def survey(options: Options, outcome: Outcome) -> None:
    outcome.values["ansible_facts"] = {"rdma": plain(read_survey(collect(TABLE, options["topics"])))}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, survey)
