"""linkup doctor on 32 sandboxes against ansible all -m ping on the same hosts, and its memory on 1,000 captures."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lab.images import GUID
from lab.rack import Rack
from support.command import LINKUP

HOSTS = 32
ROUNDS = 5
CAPTURES = 1000


def timed(rack, *argv):
    """Seconds, peak MiB and the output."""
    started = time.perf_counter()
    process = subprocess.Popen(
        argv, cwd=rack.inventory.parent, env=rack.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{argv} failed:\n{output.decode()[-2000:]}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024, output


def doctor(rack, hosts, *arguments):
    seconds, mebibytes, output = timed(rack, *LINKUP, "doctor", "--json", *arguments)
    active = [host for host in json.loads(output)["hosts"].values() if host["ports"][0]["state"] == "ACTIVE"]
    if len(active) != hosts:
        raise SystemExit(f"doctor saw {len(active)} of {hosts} hosts ACTIVE")
    return seconds, mebibytes


def ping(rack):
    return timed(rack, Path(sys.executable).with_name("ansible"), "all", "-i", rack.inventory, "-m", "ping")[0]


def one_round(rack):
    """Both log in afresh. A second ping, on the connections that ControlPersist has kept, is timed as well."""
    seconds = ping(rack), ping(rack)
    for control in (rack.folder / "control").iterdir():
        subprocess.run(["ssh", "-F", rack.ssh_config, "-S", control, "-O", "exit", "node01"], capture_output=True)
    return *seconds, doctor(rack, HOSTS, "-i", rack.inventory)[0]


def saved_captures(rack, folder):
    """One sandbox's capture, with other GUIDs in each copy."""
    timed(rack, *LINKUP, "capture", "-i", rack.inventory, "--limit", "node02", "-o", folder)
    original = folder / "node02.linkup.json"
    text, start = original.read_text(), f"{GUID >> 48:04x}:{GUID >> 32 & 0xFFFF:04x}:"
    original.unlink()
    for number in range(CAPTURES):
        (folder / f"copy{number:04}.linkup.json").write_text(text.replace(start, f"0202:{number:04x}:"))
    return doctor(rack, CAPTURES, folder)


def main():
    with Rack(HOSTS) as rack, tempfile.TemporaryDirectory() as folder:
        rack.start_subnet_manager("node01")
        # As in any installation, both tools keep their compiled code. The first round writes it, and does not count.
        rack.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        rack.environment["PYTHONPYCACHEPREFIX"] = str(rack.folder / "bytecode")
        rounds = [one_round(rack) for _ in range(1 + ROUNDS)][1:]
        captures_seconds, captures_mebibytes = saved_captures(rack, Path(folder))
    ping_seconds, second_ping_seconds, doctor_seconds = map(statistics.median, zip(*rounds, strict=True))
    figures = {
        "ping_seconds": ping_seconds,
        "second_ping_seconds": second_ping_seconds,
        "doctor_seconds": doctor_seconds,
        "captures_seconds": captures_seconds,
        "captures_mebibytes": captures_mebibytes,
        "ratio_to_second_ping": doctor_seconds / second_ping_seconds,
        "ratio": doctor_seconds / ping_seconds,
    }
    print(json.dumps({"hosts": HOSTS, "captures": CAPTURES, **{key: round(each, 2) for key, each in figures.items()}}))


if __name__ == "__main__":
    main()
