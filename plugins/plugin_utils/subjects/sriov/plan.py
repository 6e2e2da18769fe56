"""Plans the virtual functions. New ones are made on all hosts at once; existing ones are replaced in batches."""

from collections.abc import Iterator, Sequence
from typing import Any

from ....module_utils.base.finding import Finding, InvalidValue
from ....module_utils.devices.port_options import parse_requests
from ....module_utils.devices.selection import PortRequest, VfOptions
from ....module_utils.devices.vfs import WantedVfs
from ....module_utils.maintenance.vfs import SUBJECT
from ....module_utils.subjects.sriov.api import SET_VFS, SRIOV_FACTS, SetVfsArgs
from ....module_utils.subjects.sriov.compare import MISMATCH, UNAVAILABLE, Work
from ....module_utils.subjects.sriov.facts import Function
from ...core.cluster import Cluster, Host
from ...core.forecast import Fix, Forecast
from ...core.pending import Needs, PendingChange
from ...core.plan import Plan, Step
from ...core.reapply import REAPPLY_FACTS, Entry, reapply_step
from ...rollout.planner import STAGES
from ...rollout.variables import RolloutSettings
from ..card_settings.api import cards_awaiting_vfs
from .api import vfs_wanted_on
from .canary import keys_of
from .obstacles import coming_mode, unserved, work_or_obstacle

STAGE = "sriov"
# Before the settings that may apply to VFs.
_ORDER = 10
_ONLY_STAGED = "provision only stages the firmware's new limit: reboot the host, or set rdma_activation: reset"


def plan_vfs(cluster: Cluster, plan: Plan) -> None:
    # A play with the role sriov alone has no rollout.
    has_rollout = STAGES["provision"] in plan.batches
    for host in cluster.working() if cluster.goal == "provision" else ():
        if all(entry.vfs is None for entry in host.settings.ports):
            continue
        if not host.survey.ports:
            plan.note(host.name, "make the VFs of rdma_ports, once the cards have their driver")
        works = list(_works(cluster, plan, host, has_rollout=has_rollout))
        now = [work for work in works if not (work.disturbed and has_rollout)]
        if step := _step(host, now):
            plan.add(STAGE, host.name, step)
        if now and (step := reapply_step(host, SUBJECT, entry_of(host, [work.wanted for work in now]))):
            plan.add(STAGE, host.name, step)


def replacements(cluster: Cluster, plan: Plan) -> Iterator[PendingChange]:
    """The work that takes existing VFs away. It follows the host's activation, which may have to raise the limit."""
    for host in cluster.working() if cluster.goal == "provision" else ():
        for wanted in vfs_wanted_on(host):
            is_waiting = _awaits_limit(cluster, host, wanted)
            work = _once_allowed(host, wanted) if is_waiting else work_or_obstacle(cluster, host, wanted)
            if isinstance(work, Work) and work.disturbed and (step := _step(host, [work], drains=True)):
                yield PendingChange(
                    host.name,
                    wanted.port.card,
                    keys=keys_of(work),
                    needs=Needs.RESET if is_waiting else Needs.NOTHING,
                    # In check mode the module would find the old limit.
                    after=[Step(step.operation, step.args, step.changes, diffs=[] if is_waiting else None)],
                    interrupts=True,
                    removes=[vf.pci for vf in work.disturbed],
                )


def fixes(forecast: Forecast) -> Iterator[Fix]:
    for host in forecast.cluster.hosts.values():
        for args in forecast.plan.planned(host.name, SET_VFS):
            yield Fix(host.name, {MISMATCH}, on=[entry["match"]["pci"] for entry in args.ports])
        then = _ONLY_STAGED if RolloutSettings.of(host.settings).activation == "manual" else None
        for wanted in vfs_wanted_on(host):
            if _awaits_limit(forecast.cluster, host, wanted):
                yield Fix(host.name, {UNAVAILABLE}, on=[wanted.pci], then=then)
            elif _may_yet_change(host, forecast.plan, wanted):
                yield Fix(host.name, {UNAVAILABLE}, on=[wanted.pci])


def entry_of(host: Host, done: Sequence[WantedVfs]) -> Entry | None:
    """What a boot must make again. Any other port keeps what is stored for it, as when its card is missing."""
    ports = {
        pci: _as_option(pci, each.vfs or 0, each.vf_options) for each in stored_requests(host) for pci in each.match.pci
    }
    ports |= {wanted.pci: _as_option(wanted.pci, wanted.number, wanted.options) for wanted in done}
    kept = {pci: entry for pci, entry in sorted(ports.items()) if entry["vfs"]["count"]}
    return Entry(SUBJECT, _ORDER, list(kept), {"host_name": host.name, "ports": list(kept.values())}) if kept else None


def stored_requests(host: Host) -> list[PortRequest]:
    """Those that the host applies at each boot. A damaged entry has none, and the next provision replaces it."""
    entry = REAPPLY_FACTS.of(host.survey).entry(SUBJECT)
    try:
        return parse_requests(entry.options["ports"]) if entry else []
    except (InvalidValue, KeyError, TypeError):
        return []


def _works(cluster: Cluster, plan: Plan, host: Host, *, has_rollout: bool) -> Iterator[Work]:
    for wanted in vfs_wanted_on(host):
        work = work_or_obstacle(cluster, host, wanted)
        if (mode := coming_mode(host, wanted)) and wanted.number and not unserved(cluster, host, wanted):
            plan.note(host.name, f"make {wanted.number} VFs on {wanted.pci}, once it is in mode {mode}")
        elif not isinstance(work, Finding):
            yield work
        elif has_rollout and _awaits_limit(cluster, host, wanted):
            if not _once_allowed(host, wanted).disturbed:
                plan.note(host.name, f"make {wanted.number} VFs on {wanted.pci}, once its firmware allows them")
        elif _may_yet_change(host, plan, wanted):
            plan.note(host.name, f"make {wanted.number} VFs on {wanted.pci}, if the earlier stages make that possible")
        else:
            plan.refuse(host.name, work)


def _awaits_limit(cluster: Cluster, host: Host, wanted: WantedVfs) -> bool:
    return bool(wanted.number) and wanted.port.card in cards_awaiting_vfs(host) and not unserved(cluster, host, wanted)


def _may_yet_change(host: Host, plan: Plan, wanted: WantedVfs) -> bool:
    """The drivers stage loads ib_ipoib, and installs the tool that raises the limit."""
    function = SRIOV_FACTS.of(host.survey).functions.get(wanted.pci, Function())
    is_ready = function.interface is not None and (function.limit or 0) >= wanted.number
    return plan.has_work("drivers", host.name) and not is_ready


def _once_allowed(host: Host, wanted: WantedVfs) -> Work:
    """The work that there will be when the firmware's limit has been raised."""
    function = SRIOV_FACTS.of(host.survey).functions.get(wanted.pci, Function())
    return Work.anew(wanted, function)


def _step(host: Host, works: Sequence[Work], *, drains: bool = False) -> Step | None:
    due = [work for work in works if work.changes()]
    settings = RolloutSettings.of(host.settings)
    ports = [_as_option(work.wanted.pci, work.wanted.number, work.wanted.options) for work in due]
    args = SetVfsArgs(ports, host.name, settings.vfs_in_use, settings.activation_drain if drains else None)
    return Step(SET_VFS, args, [change for work in due for change in work.changes()]) if due else None


def _as_option(pci: str, count: int, options: VfOptions) -> dict[str, Any]:
    vfs = {"count": count, "link": options.link, "bind": options.bind}
    return {"match": {"pci": pci}, "vfs": vfs | ({"salt": options.salt} if options.salt else {})}
