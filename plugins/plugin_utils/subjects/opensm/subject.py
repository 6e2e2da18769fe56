"""What this package adds to a run."""

from ....module_utils.subjects.opensm.facts import TOPIC
from ...core.subject import Subject
from . import edits, known, masters, routing, rules, running, sm_checks, speeds, standbys, tenancy
from .checks import CHECKS
from .faults import FAULTS
from .plan import plan_opensm
from .variables import SM_GROUP, OpensmSettings

SUBJECT = Subject(
    settings=OpensmSettings,
    checks=(*CHECKS, *sm_checks.CHECKS, known.check_controller_file),
    group_topics={SM_GROUP: [TOPIC]},
    planners=(plan_opensm,),
    host_rules=(masters.two_masters, running.dropped_files, routing.fallbacks, standbys.wrong_prefixes),
    cluster_rules=(
        rules.unserved_ports,
        rules.silent_sms,
        rules.idle_sms,
        rules.duplicate_guids,
        rules.wrong_keys,
        masters.foreign_masters,
        standbys.unknown_standbys,
        speeds.inbox_sms,
        edits.edited_partitions,
        running.unequal_sms,
        tenancy.tenants_on_sms,
    ),
    faults=(*FAULTS, *tenancy.FAULTS),
    recorders=(known.record,),
)
