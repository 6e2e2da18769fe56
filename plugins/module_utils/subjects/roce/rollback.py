"""Undoes a change to the management link unless the controller comes back to confirm it.

A timer runs a shell script that needs nothing of Linkup's. Both are on the disk, so they outlive a reboot.
"""

import contextlib
import os
import shlex
import shutil
from typing import Iterator, List

from ...base.commands import SYSTEM_PATH, run
from ...base.files import MANAGED, replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...maintenance.reapply.run import LOCK
from ...network.apply import drop_rules, withdrawal
from ...network.backends.base import Commands
from ...network.backends.choice import BACKENDS
from ...network.compare import Work
from ...network.links import Link
from ...network.routing import CONF, version_of
from .facts import ROLLBACK_DIRECTORY, UNCONFIRMED

TIMER = "linkup-roce-rollback.timer"
_SCRIPT = f"{ROLLBACK_DIRECTORY}/script"
_TIMER_FILE = f"/etc/systemd/system/{TIMER}"
_SERVICE_FILE = "/etc/systemd/system/linkup-roce-rollback.service"


def arm(work: Work, seconds: int) -> None:
    """Call it before the change. Raises Refusal, with nothing left behind, if the timer cannot be started."""
    os.makedirs(ROLLBACK_DIRECTORY, mode=0o700, exist_ok=True)
    replace_file(_SCRIPT, "".join(f"{line}\n" for line in _script(work, _saved_files(work))), 0o600)
    description = "[Unit]\nDescription=Roll back a change to the management link that Linkup did not confirm"
    service = f"[Service]\nType=oneshot\nExecStart=/usr/bin/env flock --close {LOCK} /bin/sh {_SCRIPT}"
    timer = f"[Timer]\nOnActiveSec={seconds}\nAccuracySec=1\n[Install]\nWantedBy=timers.target"
    replace_file(_SERVICE_FILE, f"{MANAGED}\n{description}\n{service}\n")
    replace_file(_TIMER_FILE, f"{MANAGED}\n{description}\n{timer}\n")
    replace_file(UNCONFIRMED, "")
    for command in (["daemon-reload"], ["enable", "--now", TIMER]):
        output = run(["systemctl", *command])
        if not output.ok:
            disarm()
            seen = f"the timer for a rollback did not start: {output.error_text()}"
            raise Refusal(Finding("step-failed", WHOLE_HOST, seen, "a way back", "fix that and run again"))


def restart_timer() -> None:
    """Gives the controller its full time, however long the change took."""
    run(["systemctl", "restart", TIMER])


def disarm() -> bool:
    """Whether that was in time. The script too begins by removing the mark, so only one of them goes on."""
    try:
        os.unlink(UNCONFIRMED)
    except FileNotFoundError:
        return False
    run(["systemctl", "disable", "--now", TIMER])
    for path in (_TIMER_FILE, _SERVICE_FILE):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
    shutil.rmtree(ROLLBACK_DIRECTORY)
    run(["systemctl", "daemon-reload"])
    return True


def _saved_files(work: Work) -> Commands:
    """Copies the files that will change, and returns the commands that put them back."""
    commands = []
    for number, change in enumerate(work.files):
        if os.path.exists(change.path):
            commands.append(["cp", "-p", shutil.copy2(change.path, f"{ROLLBACK_DIRECTORY}/{number}"), change.path])
        else:
            commands.append(["rm", "-f", change.path])
    return commands


def _script(work: Work, restore_files: Commands) -> Iterator[str]:
    yield from (MANAGED, f"PATH={SYSTEM_PATH}", f"rm {UNCONFIRMED} || exit 0")
    yield from map(_line, [*_withdraw_new(work), *restore_files, *_start_old(work)])
    # What the network manager has not brought back by then was set by hand.
    yield "sleep 10"
    for link in work.changed_links():
        yield from _restore_by_hand(link)
    yield f"systemctl disable --now {TIMER}"
    yield f"rm -rf {_TIMER_FILE} {_SERVICE_FILE} {ROLLBACK_DIRECTORY}"
    yield "systemctl daemon-reload"


def _withdraw_new(work: Work) -> Commands:
    facts, commands = work.backend.facts, []
    for new in reversed(work.started):
        old = next((each for each in facts.recorded if work.successor(each) == new), None)
        commands += [*drop_rules(new, old), *withdrawal(new, old, facts)]
        if facts.link_of(new) is None:
            commands.append(["ip", "link", "delete", new.name])
    return commands


def _start_old(work: Work) -> Commands:
    facts, paths = work.backend.facts, [change.path for change in work.files]
    deleted = {old.name for old in work.retired if old.is_child and not work.successor(old)}
    then = facts._replace(links=[link for link in facts.links if link.name not in deleted])
    changed = {link.name for link in work.changed_links()}
    restarted = sorted((old for old in facts.recorded if old.name in changed), key=lambda old: old.identity)
    commands: Commands = []
    for name in sorted({each.backend for each in (*work.wanted, *restarted)}):
        backend, own = BACKENDS[name](then), [old for old in restarted if old.backend == name]
        commands += [*backend.reload(paths, own), *(command for old in own for command in backend.up(old))]
    return commands + [command for name in work.adopted for command in work.backend.hand_back(name)]


def _restore_by_hand(link: Link) -> Iterator[str]:
    yield _line(["ip", "link", "set", "dev", link.name, "mtu", str(link.mtu), "up" if link.up else "down"])
    for address in link.addresses or ():
        yield _line(["ip", "address", "add", address, "dev", link.name])
    for route in (route for route in link.routes or () if route.is_default):
        ip = ["ip", f"-{version_of(route.destination)}", "route"]
        show, add = [*ip, "show", "default", "dev", link.name], [*ip, "append", *route.words(), "dev", link.name]
        yield f"{_line(show)} | grep -q . || {_line(add)}"
    for key, value in (link.arp or {}).items():
        yield f"echo {value} > {shlex.quote(f'{CONF}/{link.name}/{key}')}"


def _line(command: List[str]) -> str:
    return " ".join(map(shlex.quote, command))
