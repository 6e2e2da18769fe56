"""What this package adds to a run."""

from collections.abc import Iterator

from ....module_utils.maintenance.cards import FIRMWARE, PORT_MODE
from ...core.settings import Settings
from ...core.subject import Subject
from . import rules
from .checks import check_images
from .faults import FAULTS
from .plan import plan_firmware
from .variables import FirmwareSettings


def _topics(settings: Settings) -> Iterator[str]:
    if settings.firmware_images:
        yield FIRMWARE
    if any(entry.mode for entry in settings.ports):
        yield PORT_MODE


SUBJECT = Subject(
    settings=FirmwareSettings,
    checks=(check_images,),
    topics=_topics,
    planners=(plan_firmware,),
    host_rules=(rules.damaged_flash, rules.staged_changes, rules.wrong_firmware, rules.wrong_modes),
    faults=FAULTS,
)
