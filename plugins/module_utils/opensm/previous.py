"""Keeps a manager's state from before a change, and brings it back."""

import json
import os
from typing import Any, Dict, List

from ..files import FileChange, read_text, replace_file
from ..finding import WHOLE_HOST, Finding, Refusal
from ..outcome import Outcome
from . import layouts, options, service
from .compare import RELOAD, Difference
from .host import Host

FORMAT = 1


def keep(host: Host, difference: Difference) -> None:
    """After a run that was cut short, what was kept then is still the last state that was proven."""
    state: Dict[str, Any] = {
        "format": FORMAT,
        "files": {},
        "guids": [process.guid for process in host.facts.processes or ()],
    }
    if layouts.UNFINISHED in host.facts.files:
        state = json.loads(read_text(layouts.PREVIOUS) or json.dumps(state))
    paths = [change.path for change in difference.files if change.path != layouts.KNOWN_GUIDS]
    files = {path: read_text(path) for path in paths}
    files.update(state["files"])
    reloads = difference.refresh == RELOAD and not difference.start and not difference.stop
    replace_file(layouts.PREVIOUS, json.dumps({**state, "files": files, "reloads": reloads}), 0o600)
    replace_file(layouts.UNFINISHED, f"{difference.refresh or RELOAD}\n")


def restore(host: Host, outcome: Outcome) -> List[str]:
    """Returns the GUIDs of the ports on which opensm was told to take the previous files up."""
    kept = read_text(layouts.PREVIOUS)
    if kept is None:
        return []
    state, layout, processes = json.loads(kept), host.layout, host.facts.processes or []
    if state["format"] != FORMAT:
        seen = f"a newer Linkup wrote {layouts.PREVIOUS}"
        raise Refusal(Finding("step-failed", WHOLE_HOST, seen, f"format {FORMAT}", "restore with that release"))
    if not state["guids"]:
        outcome.changed("stop opensm, which did not run before")
        if not outcome.check_mode:
            service.retire(layout, processes)
    for change in changes_back(state, layout):
        _put_back(change, outcome)
    if outcome.check_mode:
        return []
    if state["guids"] and state["reloads"]:
        service.reload(processes)
    elif state["guids"]:
        service.systemctl("daemon-reload")
        added = {process.guid for process in processes} - set(state["guids"])
        if added and layout.instances == layouts.TEMPLATE_UNIT:
            service.systemctl("stop", *service.units(layout, list(added)))
        service.systemctl("restart", *service.units(layout, state["guids"]))
    finish()
    os.unlink(layouts.PREVIOUS)
    return [guid for guid in state["guids"] if guid]


def changes_back(state: Dict[str, Any], layout: layouts.Layout) -> List[FileChange]:
    files = dict(state["files"])
    sources = {options.parse(text).get("partition_config_file") for text in files.values()}
    if files.get(layout.partitions) is None and sources - {None, layout.partitions}:
        # The old options never read this file, and until its restart opensm would open the fabric for want of it.
        files.pop(layout.partitions, None)
    # A stopped manager keeps its new files: started by hand without them, it would open the fabric.
    return [
        FileChange(path, read_text(path), text) for path, text in files.items() if text is not None or state["guids"]
    ]


def finish() -> None:
    if os.path.exists(layouts.UNFINISHED):
        os.unlink(layouts.UNFINISHED)


def write(change: FileChange, outcome: Outcome, verb: str) -> None:
    """As Outcome.change_file, but opensm's secret keys stay out of the diff, and away from other users."""
    shown = change[1:]
    if layouts.is_option_file(change.path):
        shown = (options.without_secrets(change.before), options.without_secrets(change.after))
    if not outcome.check_mode and change.after is None:
        os.unlink(change.path)
    elif not outcome.check_mode and change.after is not None:
        secret = options.parse(shown[1]) != options.parse(change.after)
        replace_file(change.path, change.after, 0o600 if secret else 0o644)
    outcome.changed(f"{'remove' if change.after is None else verb} {change.path}")
    outcome.diff(change.path, *shown)


def _put_back(change: FileChange, outcome: Outcome) -> None:
    if change.before != change.after:
        write(change, outcome, "restore")
