"""Linkup says which kernel boots next, and then real GRUB decides. The tests share one guest and run in order."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from lab.guests.loader_entries import MACHINE_ID, VENDOR_FOLDER, boot_from_loader_entries
from lab.guests.next_kernel import offer_next_kernel
from lab.guests.rack import CHECKOUT


@pytest.fixture(scope="module")
def kernels(bare_rack):
    guest = bare_rack.node02
    offer_next_kernel(guest)
    guest.run('DEBIAN_FRONTEND=noninteractive apt-get install --yes "linux-image-6.12-$(dpkg --print-architecture)"')
    old, new = guest.run("ls -v /lib/modules").stdout.split()
    return {"old": old, "new": new}


@pytest.fixture(scope="module")
def loader_entries(bare_rack, kernels):
    boot_from_loader_entries(bare_rack.node02)


def predicted_and_booted(rack):
    ansible = [Path(sys.executable).with_name("ansible"), "-i", rack.inventory, "node02", "--check"]
    run = subprocess.run(
        [*ansible, "-m", "linkup.rdma.kernel"], cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    rack.node02.reboot()
    return json.loads(run.stdout.partition("=>")[2])["next"], rack.node02.run("uname -r").stdout.strip()


def test_a_one_time_entry_in_debians_submenu_beats_the_newest_kernel(bare_rack, kernels):
    entry = bare_rack.node02.run(f"grep -o 'gnulinux-{kernels['old']}-advanced[-/a-z0-9]*' /boot/grub/grub.cfg").stdout
    bare_rack.node02.run(f"grub-reboot '1>{entry.strip()}'")
    assert predicted_and_booted(bare_rack) == (kernels["old"], kernels["old"])


@pytest.mark.parametrize("age", ["new", "old"])
def test_the_saved_loader_entry_boots_whatever_the_fallback_section_says(bare_rack, kernels, loader_entries, age):
    bare_rack.node02.run(f"grub-editenv {VENDOR_FOLDER}/grubenv set saved_entry={MACHINE_ID}-{kernels[age]}")
    assert predicted_and_booted(bare_rack) == (kernels[age], kernels[age])
