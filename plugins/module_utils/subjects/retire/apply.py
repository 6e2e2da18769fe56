"""Removes what Linkup configured on this host. Records that may still be needed stay."""

import contextlib
import glob
import os
from typing import Iterator, List, Sequence, Tuple

from ...base.commands import run
from ...base.files import MANAGED, STATE_DIRECTORY, read_text
from ...base.finding import INFO, WHOLE_HOST, Finding, Refusal
from ...base.operations import REMOVE, Change
from ...base.outcome import Outcome
from ...devices import adapters
from ...devices.flint import is_same_version
from ...evidence.live import collect
from ...maintenance import journal, marks, run_lock
from ...maintenance.cleanup import Cleanup, files_under
from ..drivers.api import MANAGED_FILES, SERVICE_FILE
from ..probe.api import INSTALLED_PROBE


def retire(cleanups: Sequence[Cleanup], outcome: Outcome) -> None:
    # A pass in check mode raises any refusal before the first change.
    for cleanup in () if outcome.check_mode else cleanups:
        cleanup.undo(Outcome(check_mode=True))
    for cleanup in cleanups:
        cleanup.undo(outcome)
        if outcome.errors:
            return
    paths = [
        *(path for cleanup in cleanups for path in cleanup.files()),
        *filter(_has_header, MANAGED_FILES),
        *glob.glob(INSTALLED_PROBE),
        *_records(cleanups, outcome),
    ]
    for path in paths:
        # No diff, since some of them hold keys.
        outcome.changed(Change(REMOVE, path, f"remove {path}"))
        if not outcome.check_mode:
            _remove(path)
    if not outcome.check_mode and any(path.startswith("/etc/systemd/") for path in paths):
        _reload_systemd("daemon-reexec" if SERVICE_FILE in paths else "daemon-reload")


def _has_header(path: str) -> bool:
    return MANAGED in (read_text(path) or "")[:200]


def _reload_systemd(command: str) -> None:
    output = run(["systemctl", command])
    if not output.ok:
        seen = f"systemctl {command}: {output.error_text()}"
        raise Refusal(Finding("step-failed", WHOLE_HOST, seen, "it succeeds", f"run systemctl {command} on the host"))


def _records(cleanups: Sequence[Cleanup], outcome: Outcome) -> List[str]:
    """The files to delete in Linkup's state directory. The lock is removed when the run releases it."""
    kept = dict((*_kept_records(), *(each for cleanup in cleanups for each in cleanup.kept())))
    for path, why in kept.items():
        fix = "delete it when it is no longer needed"
        outcome.findings.append(Finding("retire-kept", WHOLE_HOST, f"{path} stays: {why}", "nothing left", fix, INFO))
    return [path for path in files_under(STATE_DIRECTORY) if not path.startswith((run_lock.PATH, *kept))]


def _kept_records() -> Iterator[Tuple[str, str]]:
    if marks.parse(read_text(marks.PATH)) != []:
        yield marks.PATH, "it holds a rollout until its canary is proven"
    versions = {card.pci: card.firmware for card in adapters.read_adapters(collect(adapters.ROWS, ())).cards}
    for path in glob.glob(journal.path_of("*", "json")):
        done = journal.parse(read_text(path))
        running = versions.get(os.path.basename(path)[: -len(".json")])
        if done is None or done.unsettled or (done.burn and not is_same_version(running, done.burn.version)):
            yield journal.DIRECTORY, "a change to a card is not verified, and the flash's backup may be needed"
    if os.path.exists(journal.DRAINED):
        yield journal.DRAINED, "the host is still drained"


def _remove(path: str) -> None:
    # The lock's renewal makes temporary files, which may be gone by now.
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    directory = os.path.dirname(path)
    while directory.startswith((STATE_DIRECTORY, "/etc/systemd/system/")) and not os.listdir(directory):
        os.rmdir(directory)
        directory = os.path.dirname(directory)
