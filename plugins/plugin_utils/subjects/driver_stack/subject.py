"""What the subject driver_stack adds to a run."""

from ....module_utils.subjects.driver_stack.facts import TOPIC
from ...core.pending import RolloutHooks
from ...core.subject import Subject
from . import canary, plan, rules
from .faults import FAULTS
from .variables import StackSettings, files_exist

SUBJECT = Subject(
    name="driver_stack",
    settings=StackSettings,
    checks=(files_exist,),
    topics=lambda settings: [TOPIC] if StackSettings.of(settings).driver else [],
    planners=(plan.plan_preparation,),
    also_in_roles=("drivers", "firmware", "reboot"),
    rollout=RolloutHooks(
        pending=plan.pending_changes, results=canary.results, loaded_by_reboot=canary.loaded_by_reboot
    ),
    fixes=plan.fixes,
    host_rules=(rules.stack, rules.firmware_updater),
    faults=FAULTS,
)
