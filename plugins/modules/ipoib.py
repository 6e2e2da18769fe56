# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: ipoib
short_description: Give InfiniBand ports and partitions their IP interfaces
description:
  - Configures parent and P_Key child interfaces through the host's own network manager, so that they last through a
    reboot, and reads them back from the kernel.
  - An interface that an earlier run configured, and that is not listed, is removed.
  - Refuses an interface that something else configures, and any change to one that carries its own SSH connection.
  - Refuses to move a working address to a partition whose key the port lacks.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  interfaces:
    description: The host's IPoIB interfaces. An empty list removes all of Linkup's.
    type: list
    elements: raw
    required: true
    suboptions:
      address:
        description: One IPv4 or IPv6 address with its prefix length, or a list of them.
        type: raw
        required: true
      pkey:
        description:
          - The partition's key, such as V(0x0010). Without it, the port's own interface is meant.
          - A child is created unless the port's own interface is on that partition.
        type: raw
      match:
        description:
          - Which port, by any of C(pci), C(psid), C(guid), C(model), C(device), C(port) and a C(name) from O(ports).
          - If several match, the address stays where it is. A new one goes to the first port with the P_Key and a link.
        type: dict
      mtu:
        description: In bytes. By default the partition's MTU minus 4, or 65520 in connected mode.
        type: int
      mode:
        description: V(datagram), the default, or V(connected), which the enhanced IPoIB of mlx5 lacks.
        type: str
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
      - An ifcfg file that is in the way is copied to C(/var/lib/linkup/ipoib). Other files stay but lose effect.
    type: bool
    default: false
  timeout:
    description: How many seconds the interfaces may take to come up.
    type: int
    default: 30
notes:
  - The module does not make a port a member of a partition. M(linkup.rdma.opensm) does.
  - An interface that is right but gets no carrier gives a warning, not a failure.
"""

EXAMPLES = r"""
- name: Address the port's own interface, and one on the storage partition
  linkup.rdma.ipoib:
    interfaces:
      - address: 10.10.0.5/16
      - pkey: "0x0010"
        address: [10.20.0.5/16, "fd00:20::5/64"]
        mtu: 2044
  become: true

- name: Remove them again
  linkup.rdma.ipoib:
    interfaces: []
  become: true
"""

RETURN = r"""
interfaces:
  description: The interfaces that Linkup configures, each with its C(name), its port's C(guid) and its C(addresses).
  returned: success
  type: list
  elements: dict
  sample: [{name: ib0.8010, guid: "0x0002c90300000011", addresses: [10.20.0.5/16]}]
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: ["configure ib0 through systemd-networkd: 10.10.0.5/16, datagram"]
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.devices.port_options import parse_requests
from ..module_utils.network.backends.choice import parse_backend
from ..module_utils.subjects.ipoib.apply import converge
from ..module_utils.subjects.ipoib.compare import Desired
from ..module_utils.subjects.ipoib.request import parse_interfaces

ARGUMENT_SPEC: Options = {
    "interfaces": {"type": "list", "elements": "raw", "required": True},
    "ports": {"type": "list", "elements": "raw"},
    "manager": {"type": "str", "default": "auto"},
    "adopt": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 30},
}


def configure(options: Options, outcome: Outcome) -> None:
    requests, ports = parse_interfaces(options["interfaces"]), parse_requests(options["ports"])
    desired = Desired(requests, ports, parse_backend(options["manager"]), options["adopt"])
    outcome.returns(converge(desired, options["timeout"], outcome))


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, configure)
