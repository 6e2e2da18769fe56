"""Writes linkup-probe's metrics, with what its own report leaves out: error counters and switch ports."""

import errno
import os
import time
from typing import Any, Dict, Sequence

from ...base.files import replace_file
from ...base.metrics import metrics_text
from ...devices import port_record
from ...devices.ports import Port
from ...evidence.live import collect
from .counters import read_counters


def write_metrics(path: str, report: Dict[str, Any], ports: Sequence[Port], timeout: float) -> None:
    """Raises OSError. The collector sees the old file or the new, never a part of one."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise OSError(errno.EINVAL, "not a regular file")
    (host,) = report["hosts"].values()
    record = port_record.read_record(collect(port_record.ROWS, with_cards=False))
    recorded = port_record.locate(record, ports, ()).present
    for entry, port, errors in zip(host["ports"], ports, read_counters(ports, timeout)):
        then = recorded.get(port.name)
        entry.update(errors=errors, switch=then and then.switch, switch_port=then and then.switch_port)
    replace_file(os.path.realpath(path), metrics_text(report, time.time()))
