"""Builds subnet managers for unit tests: their evidence, and a rack on which a plan has been carried out."""

import hashlib

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import compare, layouts
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.deployment import Deployment
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.masters import as_sm_host
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.work import wanted_of

from .hosts import healthy
from .racks import make_rack

PORT = "mlx5_0/1"
SLOTS = 8


def guid(number):
    return f"{0x0002C90300000001 + (number << 8):#018x}"


def sminfo(number, state="MASTER"):
    port = int(guid(number), 16)
    return f"sminfo: sm lid 1 sm guid {port:#x}, activity count 9 priority 15 state 3 SMINFO_{state}\n"


def silence(builder, command="sminfo", port=PORT):
    return builder.output(command, "", port, 255, "sminfo: iberror: failed: query\n")


def member(number, master=1, distribution="debian", **port):
    """The host with the port `guid(number)`, under the master on `guid(master)`, or under none."""
    builder = healthy(distribution, guid=int(guid(number), 16), lid=number, sm_lid=master or 1, **port)
    for slot in range(len(port.get("pkeys", "1")), SLOTS):
        builder.text(f"/sys/class/infiniband/mlx5_0/ports/1/pkeys/{slot}", "0x0000\n")
    builder.output("opensm-processes", "", status=1).output("opensm-units", "")
    for program in ("sbin/opensm", "sbin/sminfo", "bin/pgrep"):
        builder.entry(f"/usr/{program}", 0o755)
    return builder.output("sminfo", sminfo(master), PORT) if master else silence(builder)


def run_opensm(builder, number, state="MASTER", partitions=None):
    """As Debian's units run it."""
    builder.output("opensm-processes", f"70 /usr/sbin/opensm --guid {guid(number)}\n")
    builder.output("opensm-units", f"{layouts.instance_unit(guid(number))} loaded active running\n")
    builder.output("sminfo-local", sminfo(number, state), PORT)
    builder.entry("/etc/systemd/system/multi-user.target.wants/opensm.service")
    return builder if partitions is None else builder.text("/etc/opensm/partitions.conf", partitions)


def provision(builders, variables, **inventory_options):
    """Leaves on the builders what a run would: the files, a master and standbys, and each port's keys."""
    rack = make_rack(builders, variables, **inventory_options)
    deployment = Deployment(rack)
    for position, name in enumerate(rack.inventory.groups["subnet_managers"]):
        host = rack.hosts[name]
        difference = compare.compare(as_sm_host(host), wanted_of(host.settings, position, deployment))
        files = [*difference.files, *difference.records]
        for change in files:
            builders[name].text(change.path, change.after)
        builders[name].entry(layouts.CACHE, 0o700)
        digests = (f"{hashlib.sha256(change.after.encode()).hexdigest()}  {change.path}\n" for change in files)
        builders[name].output("opensm-digests", "".join(digests))
        run_opensm(builders[name], host.survey.ports[0].lid, "STANDBY" if position else "MASTER")
    for name, host in rack.hosts.items():
        port = host.survey.ports[0]
        for slot, key in enumerate(sorted(deployment.expected.of(port.guid, port.lid == port.sm_lid), reverse=True)):
            builders[name].text(f"/sys/class/infiniband/mlx5_0/ports/1/pkeys/{slot}", f"{key:#06x}\n")
    return builders


def sm_records(*numbers):
    """As saquery SMIR prints them. The first is the master."""
    return "".join(
        f"SMInfoRecord dump:\n\t\tRID\n\t\tLID.......{number}\n\t\tSMInfo dump:\n\t\tGUID......{guid(number)}\n"
        f"\t\tSM_Key....0x{0:016}\n\t\tActCount..9\n\t\tPriority..5\n\t\tSMState...{2 if at else 3}\n"
        for at, number in enumerate(numbers)
    )
