"""mstflint on an mlx4 card or in a guest, after flint/subcommands.cpp of 4.21. The real tool reads the image files."""

import fcntl
import os
import time

from .. import images
from .models import MODELS
from .tools import Refusal

VALUED = ["d device", "i image"]
FLAGS = ["y yes", "no", "s silent", "nofs", "allow_psid_change", "no_fw_ctrl"]
ERROR_STATUS = 1
CONTINUE = "\n Do you want to continue ? (y/n) [n] : "
ABORTED = "-E- Aborted by user"


def run(call):
    command, *operands = call.words or [""]
    commands = {"q": _query, "query": _query, "b": _burn, "burn": _burn, "ri": _read_image}
    if command not in commands:
        raise Refusal(f'-E- The lab does not emulate the command "{command}".')
    cannot_open = f"-E- Cannot open Device: {call.device}."
    if call.card is None:
        raise Refusal(f"{cannot_open} No such file or directory. MFE_CR_ERROR")
    if os.geteuid() or call.card.lockdown:
        raise Refusal(
            f"{cannot_open} {'Permission denied' if os.geteuid() else 'Operation not permitted'}. MFE_CR_ERROR"
        )
    with open(f"{call.folder}/{call.card.pci}.semaphore", "w") as semaphore:
        if call.card.locked or not _take(semaphore, fcntl.LOCK_EX if commands[command] is _burn else fcntl.LOCK_SH):
            raise Refusal(
                f"-E- Can not obtain Flash semaphore{cannot_open} Can not obtain Flash semaphore. You can run "
                '"flint -clear_semaphore -d <device>" to force semaphore unlock. See help for details.'
            )
        commands[command](call, *operands)


def _take(semaphore, how):
    try:
        fcntl.flock(semaphore, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _query(call, detail=None):
    card, model, guid = call.card, call.card.model, call.card.guid
    if not card.bootable:
        raise Refusal(f"-E- Failed to query Device: {call.device}. No valid image found")
    rows = [("Image type", model.image_type), ("FW Version", card.version)]
    if card.running != card.version and not card.recovery:
        rows += [("FW Version(Running)", card.running)]
    rows += [("FW Release Date", "5.9.2017")]
    if model.image_type == "FS2":
        guids = [guid + offset if "ib" in model.protocols else 2**64 - 1 for offset in range(4)]
        rows += [
            ("Device ID", model.device_id),
            ("Description", "Node             Port1            Port2            Sys image"),
            ("GUIDs", "".join(f"{each:016x} " for each in guids)),
            ("MACs", f"{'':21}{images.mac_of(guid + 1):012x}     {images.mac_of(guid + 2):012x}"),
            ("VSD", ""),
            ("PSID", card.psid),
        ]
    else:
        rows += [("Part Number", model.part), ("Description", f"{card.name} adapter card")] if detail else []
        is_direct = "no_fw_ctrl" in call.options
        rows += [
            ("Product Version", card.version if is_direct else card.running),
            ("Description", "UID                GuidsNumber"),
            ("Base GUID", f"{guid:016x}        8"),
            ("Base MAC", f"{images.mac_of(guid):012x}            8"),
            ("Image VSD", "N/A"),
            ("Device VSD", "N/A"),
            ("PSID", card.psid if is_direct else card.running_psid),
            ("Security Attributes", "N/A"),
        ]
    for label, value in rows:
        print(f"{label + ':':23}{value}")


def _read_image(call, path):
    card = call.card
    with open(path, "wb") as file:
        if not card.bootable:
            raise Refusal("-E- Failed to read image. No valid image found")
        file.write(images.image(card.version, card.psid, failsafe=card.failsafe, guid=card.guid))


def _burn(call):
    card, new = call.card, _inspect(call)
    failed = f"-E- Burning {card.model.image_type} image failed:"
    _check_layout(call, new)
    print(f"\n    Current FW version on flash:  {card.version}\n    New FW version:               {new['FW Version']}")
    old_version, new_version = _numbers(card.version), _numbers(new["FW Version"])
    if new_version <= old_version:
        relation = "the same as" if new_version == old_version else "older than"
        print(f"\n    Note: The new FW version is {relation} the current FW version on flash.")
        _confirm(call, status=7)
    print()
    _check_psid(call, new["PSID"], failed)
    failsafe = card.failsafe and new["failsafe"] and "nofs" not in call.options
    if not failsafe:
        print("Burn process will not be failsafe. No checks will be performed.")
        print("ALL flash, including the Invariant Sector will be overwritten.")
        print("If this process fails, computer may remain in an inoperable state.")
        _confirm(call)
    if new_version[0] != old_version[0] or int(new.get("Device ID", card.model.device_id)) != card.model.device_id:
        meant_for = next((name for name, row in MODELS.items() if _numbers(row.old)[0] == new_version[0]), "another")
        raise Refusal(
            f"{failed} Device/Image mismatch: FW image file cannot be programmed to device {card.name}, "
            f"it is intended for: {meant_for} only\n"
        )
    _write_flash(call, new, failsafe, f"{failed} Flash write failed")


def _write_flash(call, new, failsafe, failure):
    import signal

    def interrupted(number, _frame):
        print(f"\n Received signal {number}. Cleaning up ...", flush=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupted)
    card, is_fs2 = call.card, call.card.model.image_type == "FS2"
    call.step("before-burn", failure)
    if is_fs2:
        print("-W- Skipping ROM section handling (ROM section is empty)")
    card.record("burn", version=new["FW Version"], psid=new["PSID"], over=card.version, at=time.time())
    card.set(bootable=failsafe)
    call.step("during-burn", failure)
    time.sleep(card.burn_seconds)
    card.set(version=new["FW Version"], psid=new["PSID"], failsafe=new["failsafe"], bootable=True)
    call.step("after-burn", failure)
    if is_fs2:
        print(f"\rBurning FS2 FW image without signatures - OK  \n\rRestoring signature{'':21}- OK")
    else:
        print("FSMST_INITIALIZE -   OK\nWriting Boot image component -   OK")
        print("-I- To load new FW run mstfwreset or reboot machine.")


def _inspect(call):
    """What the real mstflint says of the image."""
    import subprocess

    if "i" not in call.options:
        raise Refusal('-E- Command "burn" requires both image and device to be specified.')
    output = ""
    for command in ("query", "verify"):
        done = subprocess.run([call.real_mstflint, "-i", call.options["i"], command], capture_output=True, text=True)
        if done.returncode:
            raise Refusal(done.stdout[done.stdout.find("-E-") :].rstrip())
        output += done.stdout
    fields = {label: value.strip() for label, _, value in (line.partition(":") for line in output.splitlines())}
    return {"PSID": "", **fields, "failsafe": "non failsafe" not in output}


def _check_layout(call, new):
    card, layout = call.card, call.card.model.image_type
    if new["Image type"] != layout:
        raise Refusal(
            f"-E- The given device requires an {layout} image type, "
            f"but the given image file does not contain an {layout} FW image"
        )
    if not card.bootable:
        raise Refusal("-E- Can not extract GUIDs/MACs info from flash. Please specify GUIDs/MACs (using command line).")
    if card.failsafe != new["failsafe"] and "nofs" not in call.options:
        kinds = {True: "failsafe", False: "non failsafe"}
        raise Refusal(
            f"-E- Failsafe burn failed: FW image in the {'given file' if card.failsafe else 'flash'} is non failsafe.\n"
            f"    you cannot burn a {kinds[new['failsafe']]} image over a {kinds[card.failsafe]} image "
            'in a failsafe mode.\n    If you want to burn in non failsafe mode, use the "-nofs" switch.'
        )


def _check_psid(call, psid, failed):
    on_flash = call.card.psid
    if not psid:
        raise Refusal(f"{failed} Image PSID is , it cannot be burnt into current device (PSID: {on_flash})")
    if psid == on_flash:
        return
    if "allow_psid_change" not in call.options:
        raise Refusal(
            f"\n-E- PSID mismatch. The PSID on flash ({on_flash}) differs from the PSID in the given image ({psid})."
        )
    print(f'\n    You are about to replace current PSID on flash - "{on_flash}" with a different PSID - "{psid}".')
    print("    Note: It is highly recommended not to change the PSID.")
    _confirm(call)


def _confirm(call, status=1):
    if not call.ask(CONTINUE):
        raise Refusal("" if "no" in call.options else ABORTED, status)


def _numbers(version):
    return [int(part) for part in version.split(".")]
