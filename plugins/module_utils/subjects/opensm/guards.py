"""Refuses a change that would disturb a foreign opensm, replace foreign files or lose partitions."""

from typing import Optional, Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import Port
from . import layouts, options, rules_file
from .host import Host
from .wanted import Wanted


def stray_process(host: Host) -> Optional[Finding]:
    """Finds an SM on this host that the packaged units did not start."""
    processes, units = host.facts.processes, host.facts.active_units
    answering = [name for name, sm in host.facts.local.items() if sm]
    if answering and processes == []:
        seen = f"a subnet manager that is not opensm answers on {', '.join(answering)}, such as NVIDIA's mlnxsm"
        fix = "stop it, or take the host out of subnet_managers to keep using it"
        return Finding("sm-already-running", WHOLE_HOST, seen, "only the packaged opensm", fix)
    if not processes or units is None:
        return None
    strays = [] if units else processes
    if host.layout.instances == layouts.TEMPLATE_UNIT:
        guids = [process.guid for process in processes]
        strays = [
            process
            for process in processes
            if layouts.instance_unit(process.guid or "") not in units or guids.count(process.guid) > 1
        ]
    if not strays:
        return None
    pids = " ".join(str(process.pid) for process in strays)
    return Finding(
        "sm-already-running",
        WHOLE_HOST,
        f"an opensm runs that {host.layout.unit} did not start (process {pids})",
        "only the packaged service",
        f"find what starts it (systemctl status {pids}), stop that, and run again",
    )


def require_adoption(path: str, wanted: Wanted, first_step: str) -> None:
    if not wanted.adopt:
        fix = f"{first_step}, then set rdma_sm_adopt: true; Linkup keeps a copy of the file"
        raise Refusal(
            Finding("sm-file-foreign", WHOLE_HOST, f"Linkup did not write {path}", "rdma_sm_adopt: true", fix)
        )


def require_no_keys_lost(host: Host, wanted: Wanted, contenders: Sequence[Port]) -> None:
    """Refuses a new master that has no partitions, on a fabric whose ports have some."""
    if wanted.partitions_stated or "partition_config_file" in options.parse(wanted.options):
        return
    if rules_file.parse_if_ours(host.facts.files.get(host.layout.partitions)) != rules_file.OPEN_FABRIC:
        return
    for port in filter(holds_partitions, contenders):
        raise Refusal(would_open(f"{port.name} has the P_Keys {' '.join(port.pkeys or ())}"))


def holds_partitions(port: Port) -> bool:
    """Whether the port has P_Keys of partitions. It keeps them after its SM has died."""
    return port.is_active and not port.virtual and port.pkeys not in (None, [], ["0xffff"])


def would_open(seen: str) -> Finding:
    return Finding(
        "partitions-would-open",
        WHOLE_HOST,
        f"{seen}, and the inventory defines no partitions",
        "rdma_partitions, or rdma_default_partition: full",
        "define rdma_partitions; to open the fabric on purpose, set rdma_default_partition: full",
    )
