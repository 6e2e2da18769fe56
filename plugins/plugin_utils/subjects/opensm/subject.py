"""The subject opensm: subnet managers and partitions."""

from ....module_utils.subjects.opensm.facts import TOPIC
from ...core.stage import Stage
from ...core.subject import Subject
from . import edits, known, masters, routing, rules, running, sm_checks, speeds, standbys, tenancy
from .checks import CHECKS
from .faults import FAULTS
from .forecast import fixes
from .members import sm_hosts
from .plan import ROLLBACK_STAGE, STAGE, plan_opensm
from .variables import SM_GROUP, OpensmSettings

SUBJECT = Subject(
    name="opensm",
    settings=OpensmSettings,
    checks=(*CHECKS, *sm_checks.CHECKS, known.check_controller_file),
    loaders=(known.CONTROLLER_COPY,),
    group_topics={SM_GROUP: [TOPIC]},
    stages=(
        Stage(
            name=STAGE,
            title="Set up the subnet managers, standbys first",
            about="Apply it to the members of the partitions too, not only to the group subnet_managers, since their "
            "port GUIDs come from their surveys.",
            after="firmware",
            tag="fabric",
            role="opensm",
            tasks="batches",
        ),
        Stage(
            name=ROLLBACK_STAGE,
            title="Roll back standbys (only after a failure)",
            after=STAGE,
            tag="fabric",
            role="opensm",
            tasks="batches",
            plans_again=False,
        ),
    ),
    planners=(plan_opensm,),
    locks_first=sm_hosts,
    fixes=fixes,
    host_rules=(masters.two_masters, running.dropped_files, routing.fallbacks, standbys.wrong_prefixes),
    cluster_rules=(
        rules.unserved_ports,
        rules.silent_sms,
        rules.idle_sms,
        rules.duplicate_guids,
        rules.wrong_keys,
        masters.foreign_masters,
        standbys.unknown_standbys,
        standbys.unlisted_fabrics,
        speeds.inbox_sms,
        edits.edited_partitions,
        running.unequal_sms,
        tenancy.tenants_on_sms,
    ),
    faults=(*FAULTS, *tenancy.FAULTS),
    recorders=(known.record,),
)
