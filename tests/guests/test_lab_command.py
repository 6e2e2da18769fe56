"""`python -m lab up` and `down`, as a newcomer uses them."""

import contextlib
import subprocess
import sys
from pathlib import Path

from lab.guests.rack import CHECKOUT, Rack


def lab(action):
    command = [sys.executable, "-m", "lab", action, "--name", "test"]
    return subprocess.run(command, cwd=CHECKOUT / "tests", check=True, stdout=subprocess.PIPE, text=True).stdout


def processes_naming(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if bytes(folder) in path.read_bytes():
                found.append(path.parent.name)
    return found


def test_up_leaves_a_fresh_rack_and_down_leaves_nothing(tmp_path):
    inventory = Path(lab("up").splitlines()[-1])
    try:
        ping = [Path(sys.executable).with_name("ansible"), "-i", inventory, "all", "-m", "ping"]
        subprocess.run(ping, cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)
        for guest in Rack(inventory.parent).guests:
            assert guest.run("cat /sys/bus/pci/devices/0000:41:00.0/vendor").stdout == "0x15b3\n"
            assert guest.run("which mstflint opensm sminfo ibstat; ls /sys/class/infiniband", check=False).stdout == ""
            assert guest.run("ip route show default").stdout == ""
        assert len(processes_naming(inventory.parent)) >= 2
    finally:
        lab("down")
    assert processes_naming(inventory.parent) == []
    assert not inventory.parent.exists()
