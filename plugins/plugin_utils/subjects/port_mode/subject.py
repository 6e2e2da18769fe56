"""What port modes add to a run."""

from ....module_utils.maintenance.cards import PORT_MODE
from ...core.pending import RolloutHooks
from ...core.subject import Subject
from . import canary, plan, rules
from .faults import FAULTS

SUBJECT = Subject(
    name="port_mode",
    topics=lambda settings: [PORT_MODE] if any(entry.mode for entry in settings.ports) else [],
    also_in_roles=("firmware",),
    rollout=RolloutHooks(pending=plan.pending, results=canary.results, harmless=(plan.UNSUPPORTED,)),
    brings_up=plan.brings_up,
    fixes=plan.fixes,
    host_rules=(rules.wrong_modes,),
    faults=FAULTS,
)
