"""What stands in the way of a change: another's opensm, another's files, and partitions that would be lost."""

from typing import Optional, Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import Port
from . import layouts, options, rules_file
from .host import Host
from .wanted import Wanted


def stray_process(host: Host) -> Optional[Finding]:
    """An opensm that the packaged units did not start."""
    processes, units = host.facts.processes, host.facts.active_units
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
            Finding("sm-file-foreign", WHOLE_HOST, f"Linkup did not write {path}", "leave to replace it", fix)
        )


def require_no_keys_lost(host: Host, wanted: Wanted, contenders: Sequence[Port]) -> None:
    """With nothing said of partitions and no file of its own, a new master would open the fabric."""
    if wanted.partitions_stated or "partition_config_file" in options.parse(wanted.options):
        return
    if rules_file.parse_if_ours(host.facts.files.get(host.layout.partitions)) != rules_file.OPEN_FABRIC:
        return
    for port in filter(holds_partitions, contenders):
        raise Refusal(would_open(f"{port.name} holds the keys {' '.join(port.pkeys or ())}"))


def holds_partitions(port: Port) -> bool:
    """An ACTIVE port keeps the keys of its last manager, also when that is dead."""
    return port.is_active and not port.virtual and port.pkeys not in (None, [], ["0xffff"])


def would_open(seen: str) -> Finding:
    return Finding(
        "partitions-would-open",
        WHOLE_HOST,
        f"{seen}, and the inventory says nothing of partitions",
        "rdma_partitions, or the word that all ports may talk",
        "bring rdma_partitions back; to open the fabric on purpose, set rdma_default_partition: full",
    )
