"""What this package adds to a run."""

from ..subject import Subject

SUBJECT = Subject()
