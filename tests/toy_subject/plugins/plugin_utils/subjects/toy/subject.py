"""What the toy adds to a run."""

from ...core.pending import RolloutHooks
from ...core.stage import Stage
from ...core.subject import Fault, Subject
from . import plan, rules
from .variables import ToySettings

SUBJECT = Subject(
    name="toy",
    settings=ToySettings,
    stages=(Stage(name=plan.STAGE, title="Write the toy's note", after="drivers", tag="toy", role="toy"),),
    planners=(plan.plan_notes,),
    goals=("provision",),
    rollout=RolloutHooks(pending=plan.pending_levels, results=plan.running_levels),
    also_in_roles=("firmware",),
    fixes=plan.fixes,
    host_rules=(rules.wrong_note,),
    faults=(Fault("toy-note-wrong", "The note is not the inventory's."),),
)
