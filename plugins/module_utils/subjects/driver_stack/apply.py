"""The driver_stack module's work. It never reboots: the rollout does that next."""

import glob
import shutil
from typing import Callable, NamedTuple, Optional, Sequence

from ...base.commands import run
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.outcome import Outcome
from ...evidence.live import collect
from ...maintenance import host as maintenance
from ...maintenance.cards import CARD_SETTINGS, FIRMWARE
from ...maintenance.guards import Care
from ...maintenance.reboots import clear_for_reboot
from ...maintenance.stack_record import DIRECTORY, Record, save
from ..drivers.api import naming
from . import pins, repository, sources
from .api import INSTALLED
from .compare import INCOMPLETE, Difference, Wanted, compare, require_record
from .host import Host, look
from .prepare import Swap, prepare
from .swap import failure, go_back, go_forward
from .tools.base import CACHE


class Task(NamedTuple):
    """The module's options. `package` and `key_file` are paths on the host."""

    state: str
    wanted: Wanted
    package: Optional[str] = None
    key_file: Optional[str] = None
    models: Sequence[str] = ()
    device_names: str = naming.KEEP
    care: Care = Care()


class SubnetManager(NamedTuple):
    """What carries opensm across the change, which replaces its package too.

    `check` takes whether the new stack is NVIDIA's, may raise Refusal, and says whether this host runs an SM.
    """

    check: Callable[[bool], bool]
    save: Callable[[], None]
    restore: Callable[[Outcome], None]


def converge(task: Task, opensm: SubnetManager, outcome: Outcome) -> None:
    difference = _compare(look(task.models), task)
    replaces = difference.replace and task.state == INSTALLED
    if not (difference.pin or difference.prepare or replaces):
        return
    runs_opensm = difference.replace and not task.models and opensm.check(bool(task.wanted.doca))
    if outcome.check_mode:
        _describe(difference, replaces, outcome)
        return
    # An image must not keep Linkup's state directory, and nothing else works on its cards.
    with maintenance.sole_access(check_mode=bool(task.models)) as lock:
        # A package manager that an earlier run left behind may have ended only now.
        host = look(task.models)
        difference = _compare(host, task)
        if task.package and task.wanted.doca:
            repository.unpack_offline(task.package, task.wanted.doca, host.tool)
        if difference.pin:
            _pin(host, task, difference, outcome)
        if not difference.replace:
            return
        swap = prepare(host, task.wanted, task.key_file, runs_opensm)
        record = require_record(host.facts)
        if swap.prepared != record.prepared:
            save(record._replace(prepared=swap.prepared))
            outcome.changed(difference.preparing())
        if replaces:
            _replace(host, task, difference, swap, opensm, lock, outcome)


def _compare(host: Host, task: Task) -> Difference:
    return compare(host.system, host.cards, host.kernels, host.facts, task.wanted)


def _describe(difference: Difference, replaces: bool, outcome: Outcome) -> None:
    if difference.pin:
        outcome.changed(difference.pinning())
    if difference.prepare:
        outcome.changed(difference.preparing())
    if replaces:
        outcome.changed(difference.replacing())
        outcome.diff("RDMA stack", difference.present, difference.wanted)


def _pin(host: Host, task: Task, difference: Difference, outcome: Outcome) -> None:
    """Takes over a stack that is already the wanted one. It changes no package."""
    pins.turn_updater_off(outcome)
    others, vendor_files = sources.host_files(host.tool)
    source = sources.open_doca(repository.locate(task.wanted, task.key_file, host.system, host.tool), host.tool, others)
    packages = {name: version for name, version in host.tool.installed().items() if source.offered.get(name) == version}
    if not any(name.startswith(("mlnx-of", "kmod-mlnx")) for name in packages):
        seen = f"the host has another build of {task.wanted.name} than the repository"
        fix = "set rdma_driver.repository or rdma_driver.package to the source that the host was installed from"
        raise Refusal(Finding("driver-stack-unknown", WHOLE_HOST, seen, "the repository's packages", fix))
    record, files = require_record(host.facts), pins.pin_files(source, packages)
    pins.write(files, record.pin_files, vendor_files, outcome)
    if record.stack != task.wanted.name:
        record = Record(displaced=record.displaced)
    save(record._replace(stack=task.wanted.name, origin=task.wanted.origin, packages=packages, pin_files=files))
    outcome.changed(difference.pinning())
    shutil.rmtree(CACHE)


def _replace(
    host: Host, task: Task, difference: Difference, swap: Swap, opensm: SubnetManager, lock: int, outcome: Outcome
) -> None:
    before = require_record(host.facts)._replace(prepared=swap.prepared)
    if not host.is_image:
        # Whatever would stop the reboot must stop this too, or the host is left with half of each stack.
        clear_for_reboot(maintenance.look(FIRMWARE, CARD_SETTINGS), task.care, outcome)
    opensm.save()
    installs, removes = swap.resolved.transaction
    arriving = {name: version for name, version in installs.items() if name in swap.new.offered}
    displaced = {name for name in (*arriving, *removes) if name in swap.installed and name not in swap.vendors}
    during = before._replace(
        packages={**before.packages, **arriving}, displaced=sorted({*before.displaced, *displaced}), unfinished=True
    )
    save(during)
    outcome.changed(difference.replacing())
    outcome.diff("RDMA stack", difference.present, difference.wanted)

    problem = go_forward(host, swap, lock)
    if problem:
        # After an interrupted change there is no whole stack to go back to.
        worse = "it was not whole" if difference.present == INCOMPLETE else go_back(host, swap, lock)
        pins.turn_updater_off(outcome)
        if worse is None:
            opensm.restore(outcome)
            save(before._replace(prepared=None))
        raise Refusal(failure(problem, difference.present, difference.wanted, worse))

    pins.turn_updater_off(outcome)
    opensm.restore(outcome)
    _finish(host, task.wanted, swap, during, outcome)
    rules = naming.read_naming(collect(naming.ROWS, with_cards=False))
    for change in filter(None, [naming.after_new_stack(task.device_names, rules, host.cards)]):
        outcome.change_file(change)


def _finish(host: Host, wanted: Wanted, swap: Swap, during: Record, outcome: Outcome) -> None:
    packages = {
        name: version for name, version in host.tool.installed().items() if swap.new.offered.get(name) == version
    }
    files = pins.pin_files(swap.new, packages)
    pins.write(files, during.pin_files, sources.host_files(host.tool)[1], outcome)
    version = run(["modinfo", "-k", host.kernels[-1], "-F", "version", "mlx5_core"]).stdout.strip()
    save(
        Record(
            stack=wanted.name,
            origin=wanted.origin,
            packages=packages,
            displaced=during.displaced if wanted.doca else [],
            pin_files=files,
            changed_in_boot=host.system.boot_id,
            module_version=(version or None) if wanted.doca else None,
        )
    )
    for directory in (CACHE, *(set(glob.glob(f"{DIRECTORY}/doca-*")) - {f"{DIRECTORY}/{wanted.name}"})):
        shutil.rmtree(directory)
