"""The firmware module drives the real mstflint, on a ConnectX-3 that is emulated at its registers."""

import json
import os

import pytest

from lab.connectx3 import PCI, PSID, ConnectX3
from lab.images import corrupted, with_wrong_crc, write_image
from support.firmware import codes

pytestmark = [pytest.mark.quick, pytest.mark.skipif(os.geteuid() != 0, reason="a mount namespace needs root")]

OLDER, OLD, NEW = "2.36.5000", "2.40.5030", "2.42.5000"
OTHER_PSID = "MT_1080120023"
GUIDS = "0002c90300000010 0002c90300000011 0002c90300000012 0002c90300000013"


@pytest.fixture
def card(tmp_path):
    return ConnectX3(tmp_path / "card", OLD)


@pytest.fixture
def image(tmp_path):
    # An image's own GUIDs differ from the card's, so that a burn which took them would show.
    return lambda version, psid=PSID, **options: write_image(tmp_path / "fw", version, psid, guid=0x100, **options)


def test_an_upgrade_is_rehearsed_then_burned_once_and_stays_pending(card, image):
    arguments, before = {"images": image(NEW)}, card.flash
    assert card.module("firmware", arguments, check=True)["changed"]
    assert (card.flash, card.burns, card.journal_folder.exists()) == (before, [], False)

    result = card.module("firmware", arguments)
    assert result["cards"] == [{"pci": PCI, "psid": PSID, "version": NEW, "running": OLD, "pending": True}]
    assert f"FW Version: {NEW} FW Version(Running): {OLD}" in card.query()
    assert GUIDS in card.query()
    record = json.loads((card.journal_folder / f"{PCI}.json").read_text())["burn"]
    assert (record["before"]["guids"], record["before"]["version"]) == (GUIDS.split(), OLD)
    assert OLD in card.run("mstflint", "-i", record["backup"], "query").stdout

    assert not card.module("firmware", arguments)["changed"]
    assert len(card.burns) == 1


def test_a_downgrade_needs_its_permission(card, image):
    arguments, before = {"images": image(OLDER)}, card.flash
    assert codes(card.module("firmware", arguments)) == ["firmware-downgrade-refused"]
    assert (card.flash, card.burns) == (before, [])
    assert codes(card.module("firmware", {**arguments, "downgrade": "Allow"})) == []
    assert f"FW Version: {OLDER}" in card.query()
    assert not any("-y" in burn for burn in card.burns)


def test_another_psid_needs_its_permission(card, image):
    arguments, before = {"images": image(NEW, OTHER_PSID), "downgrade": "allow", "non_failsafe": "allow"}, card.flash
    assert codes(card.module("firmware", arguments)) == ["psid-mismatch"]
    assert (card.flash, card.burns) == (before, [])
    assert codes(card.module("firmware", {**arguments, "psid_change": {PSID: OTHER_PSID}})) == []
    assert f"PSID: {OTHER_PSID}" in card.query()
    assert GUIDS in card.query()


def test_a_flash_that_another_program_holds_is_not_burned(card, image):
    card.locked = True
    assert (codes(card.module("firmware", {"images": image(NEW)})), card.burns) == (["flash-locked"], [])


def test_an_interrupted_failsafe_burn_leaves_the_old_firmware_and_a_rerun_converges(card, image):
    arguments, card.interrupt_at = {"images": image(NEW)}, 5
    result = card.module("firmware", arguments)
    assert codes(result) == ["firmware-burn-failed"]
    assert "Received signal 15" in result["msg"]
    assert f"FW Version: {OLD}" in card.query()
    card.interrupt_at = 0
    assert card.module("firmware", arguments)["cards"][0]["version"] == NEW
    assert GUIDS in card.query()


def test_an_interrupted_burn_that_is_not_failsafe_is_named_with_the_guids_and_left_to_a_person(tmp_path, image):
    card = ConnectX3(tmp_path / "card", OLD, failsafe=False)
    arguments = {"images": image(NEW, failsafe=False)}
    assert codes(card.module("firmware", arguments)) == ["firmware-not-failsafe"]
    arguments["non_failsafe"], card.interrupt_at = "allow", 5
    assert codes(card.module("firmware", arguments)) == ["firmware-not-booting"]

    card.interrupt_at, burns = 0, card.burns
    rerun = card.module("firmware", arguments)
    assert codes(rerun) == codes(card.module("activate", {"activation": "reboot"})) == ["firmware-not-booting"]
    assert GUIDS in rerun["msg"]
    assert card.burns == burns

    # The way out that the manual gives.
    backup = f"/var/lib/linkup/firmware/{PCI}.backup.bin"
    identity = ["--guids", ",".join(GUIDS.split()), "--macs", "0002c9000011,0002c9000012"]
    recovery = card.run("mstflint", "-d", PCI, "-i", backup, "--nofs", "--use_image_ps", *identity, "-y", "burn")
    assert recovery.returncode == 0, recovery.stdout
    assert card.module("firmware", arguments)["cards"][0]["version"] == NEW
    assert GUIDS in card.query()


def test_a_failsafe_image_over_one_that_is_not_needs_the_permission_too(tmp_path, image):
    card = ConnectX3(tmp_path / "card", OLD, failsafe=False)
    arguments, before = {"images": image(NEW)}, card.flash
    assert codes(card.module("firmware", arguments)) == ["firmware-not-failsafe"]
    assert card.flash == before
    assert card.module("firmware", {**arguments, "non_failsafe": "allow"})["cards"][0]["version"] == NEW
    assert GUIDS in card.query()


@pytest.mark.parametrize("spoil", [corrupted, with_wrong_crc])
def test_a_spoilt_image_never_reaches_the_burn(card, image, spoil):
    path = image(NEW)
    path.write_bytes(spoil(path.read_bytes()))
    assert codes(card.module("firmware", {"images": path})) == ["firmware-image-invalid"]
    assert card.burns == []
