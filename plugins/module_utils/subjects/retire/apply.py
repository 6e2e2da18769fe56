"""Removes what Linkup configured on this host, but for what it must not forget."""

import contextlib
import glob
import os
from typing import Iterator, List, Tuple

from ...base.files import STATE_DIRECTORY, read_text
from ...base.finding import INFO, WHOLE_HOST, Finding, Refusal
from ...base.outcome import Outcome
from ...maintenance import journal, marks, run_lock
from ...maintenance.managers import last_manager
from ..drivers.facts import MANAGED_FILES
from ..drivers.limits import SERVICE_FILE
from ..firmware.compare import is_same
from ..ipoib import apply as ipoib
from ..ipoib.compare import Wish
from ..opensm import apply as opensm
from ..opensm import layouts
from ..opensm.host import Host, read_host
from ..opensm.service import systemctl
from ..opensm.wanted import is_ours
from ..probe import facts as installed

# With opensm's own timers, a standby waits 40 s before it takes over.
TAKEOVER_SECONDS = 90
REMOVAL_SECONDS = 30
NO_INTERFACES = Wish([])


def retire(may_be_last: bool, sm_timeout: int, outcome: Outcome) -> None:
    host = read_host()
    # This refuses now, and not halfway, if the connection runs over one of the interfaces.
    ipoib.converge(NO_INTERFACES, 0, Outcome(check_mode=True))
    _hand_over(host, may_be_last, max(sm_timeout, TAKEOVER_SECONDS), outcome)
    ipoib.converge(NO_INTERFACES, REMOVAL_SECONDS, outcome)
    if outcome.errors:
        return
    configured = [path for path in _configuration(host) if is_ours(read_text(path) or "")]
    # Its guid2mkey holds the M_Key.
    cached = _files_in(layouts.CACHE) if any(map(layouts.is_option_file, configured)) else []
    for path in (*cached, *configured, *glob.glob(installed.PATH), *_records(host, outcome)):
        # With no diff, as some of them hold keys.
        outcome.changed(f"remove {path}")
        if not outcome.check_mode:
            _remove(path)
    if not outcome.check_mode and any(path.startswith("/etc/systemd/") for path in configured):
        systemctl("daemon-reexec" if SERVICE_FILE in configured else "daemon-reload")


def no_successor(subject: str, why: str) -> Finding:
    fix = "add another host to subnet_managers and provision, or accept it with -e rdma_activation_last_manager=allow"
    return Finding("retire-last-manager", subject, f"opensm must go on running: {why}", "a standby that stays", fix)


def _hand_over(host: Host, may_be_last: bool, timeout: int, outcome: Outcome) -> None:
    if not host.runs_now_or_at_boot:
        return
    # Without pgrep the processes are not known, and one may be the master.
    alone = None if host.facts.processes == [] else last_manager(host.adapters.ports)
    if alone and not may_be_last:
        raise Refusal(no_successor(alone.name, "no standby answers on this fabric"))
    stopping = Outcome(outcome.check_mode)
    opensm.stop(0 if alone else timeout, stopping)
    if stopping.findings and not may_be_last:
        systemctl("enable", "--now", host.layout.unit)
        outcome.changed("stop opensm, and start it again")
        raise Refusal(no_successor(stopping.findings[0].subject, f"no standby took over within {timeout} s"))
    outcome.changes += stopping.changes
    outcome.findings += stopping.findings


def _configuration(host: Host) -> List[str]:
    layout = host.layout
    patterns = (f"{layout.options}*", layout.partitions, *layouts.SETTINGS_FILES, *layouts.DROP_INS, *MANAGED_FILES)
    return [path for pattern in (*patterns, layouts.prefix_drop_in("*")) for path in sorted(glob.glob(pattern))]


def _records(host: Host, outcome: Outcome) -> List[str]:
    """The lock goes with its release."""
    kept = dict(_kept_records(host))
    for path, why in kept.items():
        fix = "delete it once that no longer matters"
        outcome.findings.append(Finding("retire-kept", WHOLE_HOST, f"{path} stays: {why}", "nothing left", fix, INFO))
    return [path for path in _files_in(STATE_DIRECTORY) if not path.startswith((run_lock.PATH, *kept))]


def _kept_records(host: Host) -> Iterator[Tuple[str, str]]:
    if marks.parse(read_text(marks.PATH)) != []:
        yield marks.PATH, "it holds a rollout until its canary is proven"
    versions = {card.pci: card.firmware for card in host.adapters.cards}
    for path in glob.glob(journal.path_of("*", "json")):
        done = journal.parse(read_text(path))
        running = versions.get(os.path.basename(path)[: -len(".json")])
        if done is None or done.unsettled or (done.burn and not is_same(running, done.burn.version)):
            yield journal.DIRECTORY, "a change to a card is not verified, and the flash's backup may be needed"
    if os.path.exists(journal.DRAINED):
        yield journal.DRAINED, "the host is still drained"
    if _files_in(ipoib.REPLACED):
        yield ipoib.REPLACED, "it has the site's own network files, which Linkup replaced"


def _files_in(directory: str) -> List[str]:
    return sorted(os.path.join(parent, name) for parent, _, names in os.walk(directory) for name in names)


def _remove(path: str) -> None:
    # It may have been the draft of the lock's renewal.
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    directory = os.path.dirname(path)
    while directory.startswith((STATE_DIRECTORY, "/etc/systemd/system/")) and not os.listdir(directory):
        os.rmdir(directory)
        directory = os.path.dirname(directory)
