"""systemctl."""

import os
import signal
import sys
from fnmatch import fnmatch

from . import MEMLOCK, files_in, kernel, last, read, read_settings, vacate, write
from .units import FOLDERS, Unit, started

VALUED = {"-p": "--property", "-s": "--signal", "-t": "--type", "--kill-who": "--kill-whom"}


def systemctl(*arguments):
    options, words, rest = {}, [], iter(arguments)
    for argument in rest:
        flag, equals, value = argument.partition("=")
        if not flag.startswith("-"):
            words.append(argument)
            continue
        flag = VALUED.get(flag, flag)
        options.setdefault(flag, []).append(next(rest) if flag in VALUED.values() and not equals else value)
    verb, *names = words or ["list-units"]
    units = [unit for name in names for unit in _matching(name)]
    if verb in ("daemon-reload", "daemon-reexec"):
        return _read_manager_settings()
    if verb == "reboot":
        return kernel("reboot")
    if verb == "show":
        return _show(units if names else None, options)
    if verb == "list-units":
        for unit in (unit for unit in (units if names else started()) if unit.is_active()):
            print(
                f"{unit.name} loaded active {_properties(unit)['SubState']} {last(unit.settings, 'Unit.Description')}"
            )
        return 0
    if verb in ("is-active", "is-enabled"):
        states = [_properties(unit)["ActiveState" if verb == "is-active" else "UnitFileState"] for unit in units]
        if not options.keys() & {"-q", "--quiet"}:
            print(*states, sep="\n")
        return 0 if {"active", "enabled", "static"} & set(states) else 3 if verb == "is-active" else 1
    for unit in units:
        if complaint := _act(verb, unit, options):
            print(f"Failed to {verb} {unit.name}: {complaint}", file=sys.stderr)
            return 1 if unit.path else 5
    return 0


def start_enabled_units():
    _read_manager_settings()
    for folder in files_in(FOLDERS[:1], ".target.wants"):
        for name in sorted(os.listdir(folder)):
            _act("start", Unit(name), {})


def _act(verb, unit, options):
    """Return a complaint, or nothing."""
    mask = f"{FOLDERS[0]}/{unit.name}"
    if verb == "mask":
        os.symlink("/dev/null", vacate(mask))
    elif verb == "unmask":
        if unit.masked:
            os.unlink(mask)
    elif unit.path is None:
        return f"Unit {unit.name} not found."
    elif verb == "stop":
        unit.stop()
    elif verb == "kill":
        name = last(options, "--signal", "TERM")
        number = int(name) if name.isdigit() else signal.Signals[f"SIG{name.removeprefix('SIG')}"]
        unit.kill(number, only_main=last(options, "--kill-whom") == "main")
    elif verb == "disable":
        for link in filter(os.path.lexists, unit.links()):
            os.unlink(link)
    elif verb != "reset-failed":
        return f"Unit {unit.name} is masked." if unit.masked else _bring_up(verb, unit, options)
    if "--now" in options:
        unit.stop()
    return None


def _bring_up(verb, unit, options):
    if verb == "enable":
        for link in unit.links():
            os.symlink(unit.path, vacate(link))
        return _bring_up("start", unit, options) if "--now" in options else None
    if verb == "reload":
        if not unit.settings.get("Service.ExecReload"):
            return f"Job type reload is not applicable for unit {unit.name}."
        return None if unit.is_active() and unit.execute("ExecReload") else "The unit is not active, or refused."
    if verb not in ("start", "restart", "try-restart"):
        return "The lab does not emulate this."
    if verb == "try-restart" and not unit.is_active():
        return None
    parts = [] if verb == "start" else [part for part in unit.parts() if part.is_active()]
    if verb != "start":
        unit.stop()
    return None if all(each.start() for each in (unit, *parts)) else "The control process exited with an error code."


def _matching(name):
    return [unit for unit in started() if fnmatch(unit.name, name)] if "*" in name else [Unit(name)]


def _show(units, options):
    wanted = ",".join(options.get("--property", [])).split(",") if "--property" in options else None
    manager = dict.fromkeys(("DefaultLimitMEMLOCK", "DefaultLimitMEMLOCKSoft"), read(MEMLOCK))
    blocks = [
        "".join(
            f"{value}\n" if "--value" in options else f"{key}={value}\n"
            for key, value in properties.items()
            if wanted is None or key in wanted
        )
        for properties in ([manager] if units is None else map(_properties, units))
    ]
    print("\n".join(blocks), end="")


def _properties(unit):
    active, processes, links = unit.is_active(), unit.processes(), unit.links()
    enabled = "static" if not links else "enabled" if any(map(os.path.lexists, links)) else "disabled"
    return {
        "MainPID": processes[0] if processes else 0,
        "Id": unit.name,
        "LoadState": "masked" if unit.masked else "loaded" if unit.path else "not-found",
        "ActiveState": "active" if active else "inactive",
        "SubState": "dead" if not active else "running" if processes else "exited",
        "FragmentPath": unit.path or "",
        "DropInPaths": " ".join(unit.drop_ins),
        "UnitFileState": "masked" if unit.masked else enabled if unit.path else "",
    }


def _read_manager_settings():
    settings = read_settings(["/etc/systemd/system.conf", *files_in(["/etc/systemd/system.conf.d"], ".conf")])
    write(MEMLOCK, last(settings, "Manager.DefaultLimitMEMLOCK", "8388608"))
