# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: opensm
short_description: Run the InfiniBand subnet manager, with partitions that never fail open
description:
  - Installs opensm and runs the packaged service, with one instance for each fabric that the host is cabled to.
  - Checks opensm.conf with C(opensm -c) and partitions.conf with a strict parser before either is put in place.
  - Gives each new fabric a subnet prefix of its own, and keeps that of a live one.
  - Reloads opensm where that is enough, and restarts it where it is not.
  - Waits until C(sminfo) shows a master or a standby. A master then reads the P_Keys back from every port of its
    fabric. On any difference the previous files return and the module fails.
extends_documentation_fragment:
  - linkup.rdma.common
options:
  state:
    description:
      - V(reloaded) is V(started), but opensm is reloaded and verified even if no file changes.
      - V(stopped) stops opensm now and at boot, and leaves its files. A master waits for a standby to take over.
      - V(restored) undoes the last change. Use it on a standby when the same change has failed on the master.
    type: str
    choices: [started, reloaded, stopped, restored]
    default: started
  sm_priority:
    description: From 0 to 15. The SM with the highest priority becomes master. 15 if omitted.
    type: raw
  sm_options:
    description: Any options of opensm.conf, by name. Booleans may be written as YAML writes them.
    type: raw
  sm_ports:
    description:
      - The ports that opensm may use, each with any of C(pci), C(psid), C(guid), C(model), C(device) and C(port).
      - All InfiniBand ports if omitted. The names of C(rdma_ports) are known only to the role and the playbooks.
    type: raw
  sm_adopt:
    description:
      - Replace an opensm.conf or partitions.conf that Linkup did not write. A copy is kept beside it.
      - Refused while that opensm.conf sets an option that O(sm_options) lacks. The value V([]) drops one.
    type: bool
    default: false
  sm_inbox_on_ndr:
    description: Whether the distribution's opensm is started on NDR or XDR, where it is reported to lose packets.
    type: str
    choices: [refuse, allow]
    default: refuse
  sm_timeout:
    description: How many seconds opensm may take to come up, and to set the P_Keys of one more port.
    type: int
    default: 30
  partitions:
    description:
      - A list of partitions, each with C(name) and C(pkey), and any of C(full), C(limited), C(both), C(ipoib), C(sl)
        and C(index0), as in C(rdma_partitions).
      - Members are port GUIDs, or opensm's keywords C(ALL), C(ALL_CAS), C(ALL_SWITCHES), C(ALL_ROUTERS) and C(SELF).
        NVIDIA's opensm also takes C(ALL_VCAS).
    type: raw
  default_partition:
    description:
      - V(limited) or V(full), every port's membership of the default partition. Required with O(partitions).
      - With neither, a partitions.conf that Linkup did not write is left as it is.
    type: raw
  rendered:
    description: Private; do not set it. The files, which the action plugin renders from the other options.
    type: dict
    suboptions:
      options:
        description: The lines of opensm.conf that are not secret.
        type: str
        required: true
      secrets:
        description: The lines of opensm.conf that hold keys.
        type: str
        required: true
      partitions:
        description: The text of partitions.conf.
        type: str
        required: true
      partitions_stated:
        description: Whether the user defined partitions or the default partition.
        type: bool
        required: true
      known_guids:
        description: The cluster's last known port GUIDs, for the SM host to store.
        type: str
      ports:
        description: The host's C(rdma_ports).
        type: raw
      stated:
        description: The names of the options that the user gave.
        type: list
        elements: str
        required: true
      prefixes:
        description: Pairs of a match and the subnet prefix that its ports' fabrics must have.
        type: list
        elements: list
        required: true
      prefixes_in_use:
        description: The subnet prefixes that a new fabric must not get.
        type: list
        elements: str
        required: true
notes:
  - With several SMs, give all the same partitions, and change the standbys first, one at a time.
    The playbook C(linkup.rdma.provision) does so, and also looks for a foreign master before it starts opensm.
  - In check mode on a host without opensm, O(sm_options) cannot be checked.
"""

EXAMPLES = r"""
- name: Run a subnet manager on an open fabric
  linkup.rdma.opensm:
  become: true

- name: Run a standby with one tenant
  linkup.rdma.opensm:
    sm_priority: 5
    sm_options:
      routing_engine: ftree
    default_partition: limited
    partitions:
      - name: storage
        pkey: "0x0010"
        full: ["0x0002c90300000011"]
        limited: ["0x0002c90300000021", "0x0002c90300000031"]
        ipoib: {mtu: 4096}
  become: true
"""

RETURN = r"""
instances:
  description:
    - Each instance, with its C(port), its C(guid) and its C(state), which is null while it has no link.
    - C(ports_verified) counts the ports whose P_Keys it read back in this run.
  returned: success, with O(state=started) or O(state=reloaded)
  type: list
  elements: dict
  sample: [{port: mlx5_0/1, guid: "0x0002c90300000011", state: master, ports_verified: 32}]
changes:
  description: What was changed, or in check mode would be.
  returned: always
  type: list
  elements: str
  sample: ["write /etc/opensm/partitions.conf", "reload opensm on mlx5_0/1"]
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.finding import InvalidValue
from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.base.secret import Secret
from ..module_utils.devices.port_options import parse_match, parse_requests
from ..module_utils.subjects.opensm import apply as converge
from ..module_utils.subjects.opensm.wanted import Wanted

ARGUMENT_SPEC: Options = {
    "state": {"type": "str", "choices": ["started", "reloaded", "stopped", "restored"], "default": "started"},
    "sm_priority": {"type": "raw"},
    "sm_options": {"type": "raw"},
    "sm_ports": {"type": "raw"},
    "sm_adopt": {"type": "bool", "default": False},
    "sm_inbox_on_ndr": {"type": "str", "choices": ["refuse", "allow"], "default": "refuse"},
    "sm_timeout": {"type": "int", "default": 30},
    "partitions": {"type": "raw"},
    "default_partition": {"type": "raw"},
    "rendered": {
        "type": "dict",
        "options": {
            "options": {"type": "str", "required": True},
            "secrets": {"type": "str", "required": True, "no_log": True},
            "partitions": {"type": "str", "required": True},
            "partitions_stated": {"type": "bool", "required": True},
            "known_guids": {"type": "str"},
            "ports": {"type": "raw"},
            "stated": {"type": "list", "elements": "str", "required": True},
            "prefixes": {"type": "list", "elements": "list", "required": True},
            "prefixes_in_use": {"type": "list", "elements": "str", "required": True},
        },
    },
}


def work(options: Options, outcome: Outcome) -> None:
    if options["state"] == "stopped":
        converge.stop(options["sm_timeout"], outcome)
    elif options["state"] == "restored":
        converge.restore(options["sm_timeout"], outcome)
    elif options["rendered"] is None:
        raise InvalidValue("this module needs its action plugin; call it as linkup.rdma.opensm")
    else:
        rendered = dict(options["rendered"])
        wanted = Wanted(
            ports=[parse_match(port) for port in options["sm_ports"] or ()],
            secrets=Secret(rendered.pop("secrets")),
            prefixes=[(parse_match(match), int(prefix, 16)) for match, prefix in rendered.pop("prefixes")],
            prefixes_in_use=[int(prefix, 16) for prefix in rendered.pop("prefixes_in_use")],
            requests=parse_requests(rendered.pop("ports")),
            inbox_on_ndr=options["sm_inbox_on_ndr"] == "allow",
            adopt=options["sm_adopt"],
            reload=options["state"] == "reloaded",
            **rendered,
        )
        converge.start(wanted, options["sm_timeout"], outcome)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, work)
