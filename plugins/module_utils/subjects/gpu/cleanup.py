"""A retired host loses its blocks for NCCL and UCX, since nothing would keep their device names right."""

from ...base.files import read_text
from ...base.outcome import Outcome
from ...maintenance.cleanup import Cleanup
from .apply import write_file
from .files import LIBRARIES, file_changes


def _remove_blocks(outcome: Outcome) -> None:
    for change in file_changes({library.path: read_text(library.path) for library in LIBRARIES}, {}):
        write_file(change, outcome)


CLEANUP = Cleanup(undo=_remove_blocks)
