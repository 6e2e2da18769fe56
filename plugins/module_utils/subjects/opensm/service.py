"""Drives the packaged units, and lets opensm validate its options."""

import contextlib
import glob
import os
import signal
import tempfile
from typing import List, Optional, Sequence

from ...base.commands import run
from ...base.files import read_text, replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from . import layouts, options
from .api import RELOAD, RESTART
from .compare import Difference
from .facts import Process

# systemd gives a service 90 s to stop.
SYSTEMCTL_SECONDS = 200
# Debian also ships an init script. Enabling that too, which systemd never runs, would reload systemd twice more.
_UNITS_ONLY = {"SYSTEMCTL_SKIP_SYSV": "1"}
# systemctl can neither enable nor disable a generated unit, and update-rc.d refuses the vendor's script, which names no
# runlevel. systemd goes by this link's name alone, so it still serves when an upgrade brings a native unit.
_BOOT_LINK = f"/etc/systemd/system/multi-user.target.wants/{layouts.VENDOR.unit}"
_GENERATED_UNIT = f"/run/systemd/generator.late/{layouts.VENDOR.unit}"
_START_LINKS = ("/etc/rc?.d/S??opensmd", "/etc/rc.d/rc?.d/S??opensmd")


def systemctl(*arguments: str) -> None:
    output = run(["systemctl", *arguments], timeout=SYSTEMCTL_SECONDS, env=_UNITS_ONLY)
    if not output.ok:
        command = f"systemctl {' '.join(arguments)}"
        fix = "read the cause in journalctl -u 'opensm*'"
        raise Refusal(Finding("step-failed", WHOLE_HOST, f"{command}: {output.error_text()}", "it succeeds", fix))


def check_options(text: str) -> None:
    text = options.with_dummy_keys(text)
    with tempfile.TemporaryDirectory(prefix="linkup-") as directory:
        meant, understood = f"{directory}/meant", f"{directory}/understood"
        replace_file(meant, text, 0o600)
        output = run(["opensm", "-F", meant, "-c", understood])
        effective = read_text(understood)
    problems = options.misreadings(text, output.text, effective) if effective else [output.error_text()]
    if "routing_engine" in options.parse(text):
        problems.extend(options.unknown_engines(text, run(["opensm", "--help"]).text))
    if problems:
        fix = "correct rdma_sm_options; opensm -c FILE writes all that this opensm takes"
        raise Refusal(Finding("sm-option-rejected", WHOLE_HOST, "; ".join(problems), "options that opensm takes", fix))


def apply(difference: Difference, processes: Sequence[Process]) -> None:
    layout = difference.layout
    if any(change.path in layouts.DROP_INS or layouts.is_prefix_drop_in(change.path) for change in difference.files):
        systemctl("daemon-reload")
    if difference.refresh == RELOAD:
        reload([process for process in processes if process not in difference.stop])
    if layout.instances == layouts.TEMPLATE_UNIT:
        if difference.stop:
            systemctl("stop", *(layouts.instance_unit(process.guid or "") for process in difference.stop))
        fresh = difference.ports if difference.refresh == RESTART else difference.start
        if fresh:
            systemctl("restart", *(layouts.instance_unit(port.guid or "") for port in fresh))
        if difference.start:
            # So that the unit that admins know shows as active.
            systemctl("start", layout.unit)
    elif difference.refresh == RESTART:
        systemctl("restart", layout.unit)
    if difference.enable:
        enable(layout)


def enable(layout: layouts.Layout) -> None:
    if layout.generated:
        os.makedirs(os.path.dirname(_BOOT_LINK), exist_ok=True)
        os.symlink(_GENERATED_UNIT, _BOOT_LINK)
    else:
        systemctl("enable", layout.unit)


def reload(processes: Sequence[Process]) -> None:
    """Sends SIGHUP to each opensm. No packaged unit can reload, and on EL a signal to the unit ends its launcher."""
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGHUP)


def units(layout: layouts.Layout, guids: Sequence[Optional[str]]) -> List[str]:
    """The units that run the instances on these ports."""
    if layout.instances != layouts.TEMPLATE_UNIT:
        return [layout.unit]
    return [layouts.instance_unit(guid) for guid in guids if guid]


def disable(layout: layouts.Layout, processes: Sequence[Process]) -> None:
    systemctl("stop", *sorted({layout.unit, *units(layout, [process.guid for process in processes])}))
    if not layout.generated:
        systemctl("disable", layout.unit)
    if layout.unit == layouts.VENDOR.unit:
        for link in (link for pattern in (_BOOT_LINK, *_START_LINKS) for link in glob.glob(pattern)):
            # On EL, /etc/rc3.d is a link to /etc/rc.d/rc3.d.
            with contextlib.suppress(FileNotFoundError):
                os.unlink(link)
