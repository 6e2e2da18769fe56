"""Checks the firmware images before any host is contacted."""

from collections.abc import Iterator

from ....module_utils.base.finding import InvalidValue
from ....module_utils.devices.flint import is_same_version
from ....module_utils.subjects.firmware.images import Image, catalogue
from ...core.inventory import InvalidVariable, Inventory
from .variables import FirmwareSettings

_IMAGES = "rdma_firmware_images"


def images_of(settings: FirmwareSettings) -> list[Image]:
    return [image for source in settings.firmware_images for image in source.images]


def check_images(inventory: Inventory) -> Iterator[InvalidVariable]:
    # Hosts mostly share these values, and a failure, unlike a reading, is not cached.
    known: dict[tuple[int, str], list[tuple[str, str]]] = {}
    for host, own in inventory.hosts.items():
        settings = FirmwareSettings.of(own)
        if not settings.firmware_images:
            continue
        key = (id(settings.firmware_images), repr(settings.firmware_policy))
        if key not in known:
            known[key] = list(_unreadable(settings)) or list(_inconsistent(settings))
        yield from (InvalidVariable(host, variable, problem) for variable, problem in known[key])


def _unreadable(settings: FirmwareSettings) -> Iterator[tuple[str, str]]:
    for position, source in enumerate(settings.firmware_images):
        try:
            _ = source.images
        except InvalidValue as error:
            yield f"{_IMAGES}[{position}]", str(error)


def _inconsistent(settings: FirmwareSettings) -> Iterator[tuple[str, str]]:
    try:
        images = catalogue(images_of(settings))
    except InvalidValue as error:
        yield _IMAGES, str(error)
        return
    for psid, pinned in settings.firmware_versions.items():
        versions = [image.version for image in images if image.psid == psid]
        if not any(is_same_version(version, pinned) for version in versions):
            have = ", ".join(versions) or "no image"
            yield f"rdma_firmware_versions.{psid}", f"{_IMAGES} has {have} for this PSID; add {pinned}, or pin another"
    for old, new in settings.firmware_psid_change.items():
        if not any(image.psid == new for image in images):
            yield f"rdma_firmware_psid_change.{old}", f"{_IMAGES} has no image for {new}; add one"
