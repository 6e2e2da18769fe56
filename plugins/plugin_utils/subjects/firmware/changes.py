"""New firmware and a new port mode, as changes that a canary proves."""

from ....module_utils.base.identifiers import parse_version
from ....module_utils.devices.flint import Flash
from ...rollout.change import Change


def firmware_change(psid: str, version: str) -> Change:
    spelt = "{}.{}.{:04}".format(*parse_version(version))
    return Change(psid, spelt, f"firmware {spelt}")


def mode_change(psid: str, mode: str) -> Change:
    """By the new mode: a canary that is switched back says nothing of the mode that it failed in."""
    return Change(psid, f"mode-{mode}", f"port mode {mode}")


def back_to_firmware(before: Flash, psid: str) -> str:
    version = before.running or before.version
    cross_flash = f", rdma_firmware_psid_change: {{{psid}: {before.psid}}}" if before.psid != psid else ""
    return (
        f'set rdma_firmware_versions: {{{before.psid}: "{version}"}}{cross_flash} and rdma_firmware_downgrade: allow, '
        "with that image in rdma_firmware_images"
    )


def back_to_mode(mode: str) -> str:
    return f"set mode: {mode} in rdma_ports"
