"""What this package adds to a run. The subjects with disruptive changes call its planner."""

from ..subject import Subject

SUBJECT = Subject()
