"""What the firmware adds to a run."""

from ....module_utils.maintenance.cards import FIRMWARE
from ...core.pending import RolloutHooks
from ...core.stage import Stage
from ...core.subject import Subject
from . import canary, plan, rules
from .checks import check_images
from .faults import FAULTS
from .variables import FirmwareSettings

SUBJECT = Subject(
    name="firmware",
    settings=FirmwareSettings,
    checks=(check_images,),
    topics=lambda settings: [FIRMWARE] if FirmwareSettings.of(settings).firmware_images else [],
    stages=(
        Stage(
            name="firmware",
            title="Update firmware and port modes, canaries first",
            after="drivers",
            tag="firmware",
            role="firmware",
            tasks="rollout",
        ),
    ),
    rollout=RolloutHooks(pending=plan.pending, results=canary.results),
    fixes=plan.fixes,
    host_rules=(rules.damaged_flash, rules.wrong_firmware),
    faults=FAULTS,
)
