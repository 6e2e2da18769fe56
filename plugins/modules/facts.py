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
      - V(sriov) lists the VFs' GUIDs and MACs.
      - V(driver-stack) lists the versions of the RDMA stack's main packages.
      - V(routing) lists routes, rules and ARP settings, and V(roce-qos) runs dcb on each RoCE port.
      - V(cable) runs mstlink on each port.
    type: list
    elements: str
    choices: [cable, card_settings, driver-stack, firmware, ipoib, port_mode, roce-qos, routing, sriov, subnet-manager]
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
      description:
        - Later releases keep the keys that are described here.
        - The others, such as C(stack), C(firmware) and C(opensm), are the evidence for Linkup's own rules. They are
          private, and may change in any release.
      type: dict
      contains:
        system:
          description: The operating system.
          type: dict
          contains:
            distribution: {description: Its C(ID) in C(os-release)., type: str, sample: debian}
            version: {description: Its C(VERSION_ID)., type: str}
            family: {description: "V(debian), V(el) or V(suse).", type: str}
            kernel: {description: The release of the running kernel., type: str}
            vendor_stack: {description: Whether MLNX_OFED or DOCA is installed., type: bool}
        cards:
          description: Each card, also one without a driver.
          type: list
          elements: dict
          contains:
            pci: {description: The address of its first function., type: str, sample: "0000:41:00.0"}
            functions: {description: The addresses of all its functions., type: list, elements: str}
            devices: {description: Its RDMA devices., type: list, elements: str}
            netdevs: {description: Its network interfaces., type: list, elements: str}
            kind: {description: "V(physical), V(virtual) or V(recovery).", type: str}
            model: {description: Its model., type: str, sample: ConnectX-6}
            driver: {description: The driver that is bound to it., type: str}
            psid: {description: Its board id., type: str}
            firmware: {description: The version that runs., type: str}
            numa_node: {description: Its NUMA node., type: int}
            pcie:
              description: Its link, as C(speed_gts) and C(width), and the most that it can do, as C(max_speed_gts) and
                C(max_width).
              type: dict
        ports:
          description: Each port. SMI devices, representors and the card that manages NVSwitches are left out.
          type: list
          elements: dict
          contains:
            device: {description: The RDMA device., type: str, sample: mlx5_0}
            port: {description: The port's number in that device., type: int}
            connector: {description: "Its number on the card, which C(rdma_ports) matches.", type: int}
            pci: {description: The address of its function., type: str}
            card: {description: The address of its card., type: str}
            kind:
              description: V(data), or one that need not work by default, which is V(management), V(idle-vf),
                V(own-vf), V(roce-off) or V(switchdev).
              type: str
            guid: {description: The port's GUID., type: str, sample: "0x0002c90300000011"}
            node_guid: {description: The device's GUID., type: str}
            state: {description: Its logical state., type: str, sample: ACTIVE}
            physical_state: {description: Its physical state., type: str, sample: LinkUp}
            link_layer: {description: V(InfiniBand) or V(Ethernet)., type: str}
            rate_gbps: {description: The rate of its link., type: float}
            lid: {description: Its LID., type: int}
            sm_lid: {description: The LID of its subnet manager., type: int}
            pkeys: {description: "Its P_Keys, in table order.", type: list, elements: str}
            gids: {description: "Each with C(slot), C(gid), C(type) and C(netdev).", type: list, elements: dict}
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

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.evidence.live import collect
from ..module_utils.survey import TABLE, TOPICS, read_survey

_BY_DEFAULT = ["firmware", "ipoib", "port_mode", "subnet-manager"]
ARGUMENT_SPEC: Options = {"topics": {"type": "list", "elements": "str", "choices": TOPICS, "default": _BY_DEFAULT}}


def survey(options: Options, outcome: Outcome) -> None:
    outcome.returns({"ansible_facts": {"rdma": read_survey(collect(TABLE, options["topics"]))}})


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, survey)
