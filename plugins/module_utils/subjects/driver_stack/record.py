"""Writes the record of the stack."""

import json

from ...base.files import replace_file
from ...base.plain import plain
from .facts import FORMAT, RECORD, Record


def save(record: Record) -> None:
    replace_file(RECORD, json.dumps({"format": FORMAT, **plain(record)}, indent=1, sort_keys=True) + "\n")
