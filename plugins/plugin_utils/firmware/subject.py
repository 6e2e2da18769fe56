"""What this package adds to a run."""

from collections.abc import Iterator

from ...module_utils.firmware.evidence import FIRMWARE, PORT_MODE
from ..inventory.model import Settings
from ..subject import Subject
from . import rules
from .checks import check_images
from .faults import FAULTS
from .planner import plan_firmware


def _topics(settings: Settings) -> Iterator[str]:
    if settings.firmware_images:
        yield FIRMWARE
    if any(entry.mode for entry in settings.ports):
        yield PORT_MODE


SUBJECT = Subject(
    checks=(check_images,),
    topics=_topics,
    planners=(plan_firmware,),
    host_rules=(rules.damaged_flash, rules.staged_changes, rules.wrong_firmware, rules.wrong_modes),
    faults=FAULTS,
)
