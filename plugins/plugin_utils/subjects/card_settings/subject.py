"""What card settings add to a run."""

from ....module_utils.maintenance.cards import CARD_SETTINGS
from ...core.pending import RolloutHooks
from ...core.stage import Stage
from ...core.subject import Subject
from . import canary, plan, rules
from .checks import check_entries
from .faults import FAULTS
from .variables import CardSettingsVariables

SUBJECT = Subject(
    name="card_settings",
    settings=CardSettingsVariables,
    checks=(check_entries,),
    topics=lambda settings: [CARD_SETTINGS] if CardSettingsVariables.of(settings).manages_card_settings else [],
    stages=(
        Stage(
            name=plan.STAGE,
            title="Have the cards check their new settings",
            after="drivers",
            tag="firmware",
            role="firmware",
        ),
    ),
    planners=(plan.plan_validation,),
    rollout=RolloutHooks(pending=plan.pending, results=canary.results),
    host_rules=(rules.wrong_settings,),
    cluster_rules=(rules.unmatched_entries, rules.differing_cards),
    faults=FAULTS,
)
