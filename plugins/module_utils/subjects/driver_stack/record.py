"""The record of the stack on this host's disk."""

import json

from ...base.files import read_text, replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.plain import plain
from .facts import FORMAT, RECORD, Record, parse_record


def save(record: Record) -> None:
    replace_file(RECORD, json.dumps({"format": FORMAT, **plain(record)}, indent=1, sort_keys=True) + "\n")


def require_finished_change() -> None:
    """For whatever unloads the driver. Until a change has ended, the modules in memory may be the only working ones."""
    record = parse_record(read_text(RECORD))
    if record and record.unfinished:
        seen = "a change of the RDMA stack did not finish, so the driver might not come back after a reset or a reboot"
        fix = "set rdma_driver, and provision with rdma_activation: reboot"
        raise Refusal(Finding("driver-change-unfinished", WHOLE_HOST, seen, "one whole stack", fix))
