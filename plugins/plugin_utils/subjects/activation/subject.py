"""What resets and reboots add to a run."""

from ...core.pending import RolloutHooks
from ...core.subject import Subject
from . import plan, rules
from .faults import FAULTS
from .variables import ActivationSettings

SUBJECT = Subject(
    name="activation",
    settings=ActivationSettings,
    also_in_roles=("firmware", "reboot"),
    rollout=RolloutHooks(activator=plan.ACTIVATOR),
    brings_up=plan.brings_up,
    fixes=plan.fixes,
    host_rules=(rules.staged_changes,),
    faults=FAULTS,
)
