"""What the cabling adds to a run: the far end of each cable, and a reading of the cables of bad links."""

from ...core.stage import Stage
from ...core.subject import Subject
from .details import with_cabling
from .readings import STAGE, plan_readings

SUBJECT = Subject(
    name="cabling",
    stages=(
        Stage(
            name=STAGE,
            title="Read the cables of bad links",
            after="peers",
            goals=("provision", "validate", "reboot"),
            tag="prove",
            role="prove",
            plans_again=False,
        ),
    ),
    last_planners=(plan_readings,),
    details=with_cabling,
)
