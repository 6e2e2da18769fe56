"""The variables of all subjects in one model."""

from typing import TYPE_CHECKING

from ..core.settings import Settings
from ..registry import SUBJECTS

_DECLARED = list(dict.fromkeys(subject.settings for subject in SUBJECTS))
# Python wants no base class before its own subclass, and pydantic lists the last base's fields first.
_BASES = [
    each
    for each in reversed(_DECLARED)
    if not any(other is not each and issubclass(other, each) for other in _DECLARED)
]

if TYPE_CHECKING:
    AllSettings = Settings
else:

    class AllSettings(*_BASES):
        """One host's rdma_ variables."""
