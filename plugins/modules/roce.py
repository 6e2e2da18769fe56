# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: roce
short_description: Give RoCE ports their addresses, VLANs and routes
description:
  - Configures the Ethernet interfaces of RDMA ports through the host's own network manager, so that they last through
    a reboot, and reads them back from the kernel.
  - With several rails or a gateway, each rail gets a routing table, a rule and ARP settings, so that it answers for
    itself.
  - An interface that an earlier run configured, and that is not listed, is removed.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  interfaces:
    description: The host's rails. An empty list removes all of Linkup's. Required unless O(confirm) is given.
    type: list
    elements: raw
    suboptions:
      address:
        description: One IPv4 or IPv6 address with its prefix length, or a list of them.
        type: raw
        required: true
      match:
        description:
          - Which port, by any of C(pci), C(psid), C(guid), C(model), C(device), C(port) and a C(name) from O(ports).
          - It must leave one Ethernet port, not counting one with the default route.
        type: dict
      mtu:
        description: In bytes. By default it stays as it is.
        type: int
      vlan:
        description: The VLAN ID. By default the rail is untagged.
        type: int
      gateway:
        description: The router for traffic from this rail's address, or one for each IP version.
        type: raw
      routes:
        description: Networks that the whole host reaches through the gateway.
        type: raw
  ports:
    description: The ports to choose from for an entry with no C(match), written as C(rdma_ports). By default, all.
    type: list
    elements: raw
  manager:
    description:
      - V(auto), V(networkd), V(networkmanager), V(wicked), V(ifcfg) or V(ifupdown).
      - V(auto) takes the first of these that runs. Under netplan, that is its renderer.
    type: str
    default: auto
  adopt:
    description:
      - Take over an interface that something else has configured, and drop its other addresses.
      - A file that is in the way is copied to C(/var/lib/linkup/roce). Other files stay but lose effect.
    type: bool
    default: false
  management_link:
    description:
      - V(refuse) or V(allow) a change to a port that carries the default route or this module's SSH connection.
      - The host rolls such a change back unless a later task runs this module with O(confirm).
    type: str
    default: refuse
  rollback_after:
    description: How many seconds, on top of O(timeout), the host waits for that confirmation.
    type: int
    default: 120
  confirm:
    description: Keep the change that an earlier task made to the management link.
    type: bool
  timeout:
    description: How many seconds the interfaces may take to come up.
    type: int
    default: 30
notes:
  - M(linkup.rdma.roce_qos) sets the traffic class.
"""

EXAMPLES = r"""
- name: Address two routed rails
  linkup.rdma.roce:
    interfaces:
      - {match: {pci: "0000:1a:00.0"}, address: 10.1.0.5/24, gateway: 10.1.0.1, mtu: 9000}
      - {match: {pci: "0000:3c:00.0"}, address: 10.2.0.5/24, gateway: 10.2.0.1, mtu: 9000}
  become: true

- name: Keep a change that management_link allowed
  linkup.rdma.roce:
    confirm: true
  become: true
"""

RETURN = r"""
interfaces:
  description: The interfaces that Linkup configures, each with C(name), its port's C(guid), C(addresses) and C(table).
  returned: success, without O(confirm)
  type: list
  elements: dict
  sample: [{name: ens1np0, guid: "0x0202c9fffe000011", addresses: [10.1.0.5/24], table: 22000}]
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
from ..module_utils.devices.port_options import parse_requests
from ..module_utils.maintenance.policies import parse_permission, read_option
from ..module_utils.maintenance.reapply.run import exclusive
from ..module_utils.network.backends.choice import parse_backend
from ..module_utils.subjects.roce.apply import Limits, confirm, converge
from ..module_utils.subjects.roce.compare import Desired
from ..module_utils.subjects.roce.request import parse_interfaces

ARGUMENT_SPEC: Options = {
    "interfaces": {"type": "list", "elements": "raw"},
    "ports": {"type": "list", "elements": "raw"},
    "manager": {"type": "str", "default": "auto"},
    "adopt": {"type": "bool", "default": False},
    "management_link": {"type": "str", "default": "refuse"},
    "rollback_after": {"type": "int", "default": 120},
    "confirm": {"type": "bool"},
    "timeout": {"type": "int", "default": 30},
}


def configure(options: Options, outcome: Outcome) -> None:
    if bool(options["confirm"]) == (options["interfaces"] is not None):
        raise InvalidValue("give either interfaces or confirm: true")
    if options["confirm"]:
        confirm(outcome)
        return
    requests, ports = parse_interfaces(options["interfaces"]), parse_requests(options["ports"])
    desired = Desired(requests, ports, parse_backend(options["manager"]), options["adopt"])
    is_allowed = read_option(options, "management_link", parse_permission) == "allow"
    limits = Limits(options["timeout"], options["rollback_after"] if is_allowed else None)
    with exclusive():
        outcome.returns(converge(desired, limits, outcome))


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, configure)
