"""The lab's command: `python -m lab demo|up|down|images`."""

import argparse
import hashlib
import signal
import sys
import tempfile
from pathlib import Path

from .guests.cache import cache_root
from .guests.demo import EMULATED, run_demo, set_up_current_rack, set_up_fresh_rack
from .guests.host import LabError
from .guests.rack import CHECKOUT, Rack
from .guests.rails import set_up_rails
from .guests.snapshots import snapshot_image


def up(record: Path, *, installed: bool, rails: bool) -> None:
    if record.is_symlink():
        print("Stopping the rack that was left up before.", flush=True)
        down(record)
    rack = Rack(Path(tempfile.mkdtemp(prefix="linkup-")))
    record.parent.mkdir(parents=True, exist_ok=True)
    record.symlink_to(rack.folder)
    try:
        rack.start(installed=installed or rails, outlive_caller=True)
        (set_up_rails if rails else set_up_current_rack if installed else set_up_fresh_rack)(rack)
    except BaseException:
        down(record)
        raise
    print(EMULATED)
    for guest in rack.guests:
        print(f"Log in to {guest.name}: {' '.join(guest.ssh_command())}")
    print("The rack is up and unprovisioned. Its inventory:")
    print(rack.inventory)


def down(record: Path) -> None:
    if not record.is_symlink():
        print("No rack is up.")
        return
    Rack(record.readlink()).stop()
    record.unlink()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m lab", description="A rack of two QEMU guests with emulated cards.")
    parser.add_argument("action", choices=("demo", "up", "down", "images"))
    parser.add_argument("--name", default="lab", help="for up and down: keeps several racks of one checkout apart")
    parser.add_argument("--installed", action="store_true", help="for up: with the packages in, and nothing to burn")
    parser.add_argument("--rails", action="store_true", help="for up: with two Soft-RoCE rails in place of a card")
    arguments = parser.parse_args()
    # A link to the folder of the rack that is up.
    record = cache_root() / f"rack-{hashlib.sha256(f'{CHECKOUT} {arguments.name}'.encode()).hexdigest()[:12]}"
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    actions = {
        "demo": run_demo,
        "up": lambda: up(record, installed=arguments.installed, rails=arguments.rails),
        "down": lambda: down(record),
        "images": lambda: snapshot_image(installed=True),
    }
    try:
        actions[arguments.action]()
    except LabError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
