"""Saves an SM host's state before a change, and rolls back to it."""

import json
import os
from typing import Dict, List, NamedTuple, Optional

from ...base.files import FileChange, apply_change, read_text, replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.operations import REMOVE, Change
from ...base.outcome import Outcome
from . import facts as evidence
from . import layouts, options, service, stored
from .api import RELOAD, RESTORE, STOP
from .compare import Difference
from .host import Host


class State(NamedTuple):
    """The state before a change. `files` has None for a file that was absent. `guids` are the ports of opensm.

    With `reloads`, a reload is enough to roll back.
    """

    files: Dict[str, Optional[str]]
    guids: List[Optional[str]]
    reloads: bool


def load() -> Optional[State]:
    text = read_text(layouts.PREVIOUS)
    if text is None:
        return None
    stored.refuse_newer(layouts.PREVIOUS, text)
    try:
        kept = json.loads(text)
        return State(dict(kept["files"]), list(kept["guids"]), kept["reloads"])
    except (ValueError, KeyError, TypeError):
        seen, fix = f"{layouts.PREVIOUS} is damaged", "delete it, and provision again"
        raise Refusal(Finding("step-failed", WHOLE_HOST, seen, "the state before the last change", fix)) from None


def keep(host: Host, difference: Difference) -> None:
    changes = [*difference.files, *difference.records]
    state = State(
        files={change.path: read_text(change.path) for change in changes if change.path != layouts.KNOWN_GUIDS},
        guids=[process.guid for process in host.facts.processes or ()],
        reloads=difference.refresh == RELOAD and not difference.start and not difference.stop,
    )
    # After a run that was cut short, what was kept then is still the last state that was proven.
    earlier = load() if layouts.UNFINISHED in host.facts.files else None
    if earlier:
        state = State({**state.files, **earlier.files}, earlier.guids, state.reloads and earlier.reloads)
    replace_file(layouts.PREVIOUS, json.dumps({"format": stored.FORMAT, **state._asdict()}), 0o600)
    replace_file(layouts.UNFINISHED, f"{difference.refresh or RELOAD}\n")


def restore(host: Host, outcome: Outcome) -> List[str]:
    """Puts the previous files back. Returns the GUIDs of the ports whose opensm was reloaded or restarted."""
    state, layout, processes = load(), host.layout, host.facts.processes or []
    if state is None:
        return []
    if not state.guids:
        outcome.changed(Change(STOP, layout.unit, "stop opensm, which did not run before"))
        if not outcome.check_mode:
            service.disable(layout, processes)
    for change in changes_back(state, layout):
        if change.before == change.after:
            continue
        if change.path != layouts.DEPLOYED_PARTITIONS:
            write(change, outcome, RESTORE)
        elif not outcome.check_mode:
            apply_change(change)
    if outcome.check_mode:
        return []
    if state.guids and state.reloads:
        service.reload(processes)
    elif state.guids:
        service.systemctl("daemon-reload")
        added = {process.guid for process in processes} - set(state.guids)
        if added and layout.instances == layouts.TEMPLATE_UNIT:
            service.systemctl("stop", *service.units(layout, list(added)))
        service.systemctl("restart", *service.units(layout, state.guids))
    finish()
    os.unlink(layouts.PREVIOUS)
    return [guid for guid in state.guids if guid]


def changes_back(state: State, layout: layouts.Layout) -> List[FileChange]:
    files = dict(state.files)
    sources = {options.parse(text).get("partition_config_file") for text in files.values()}
    if files.get(layout.partitions) is None and sources - {None, layout.partitions}:
        # The old options never read this file, and until its restart opensm would open the fabric for want of it.
        files.pop(layout.partitions, None)
    # A stopped opensm keeps its new files: started by hand without them, it would open the fabric.
    return [FileChange(path, read_text(path), text) for path, text in files.items() if text is not None or state.guids]


def finish() -> None:
    if os.path.exists(layouts.UNFINISHED):
        os.unlink(layouts.UNFINISHED)


def write(change: FileChange, outcome: Outcome, action: str) -> None:
    """As Outcome.change_file, but opensm's secret keys stay out of the diff, and away from other users."""
    shown = (evidence.public_text(change.path, text) for text in (change.before, change.after))
    if not outcome.check_mode:
        has_secrets = layouts.is_option_file(change.path) and options.has_secrets(change.after)
        apply_change(change, 0o600 if has_secrets else 0o644)
    done = REMOVE if change.after is None else action
    outcome.changed(Change(done, change.path, f"{done} {change.path}"))
    outcome.diff(change.path, *shown)
