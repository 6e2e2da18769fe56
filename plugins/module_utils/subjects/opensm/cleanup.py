"""Takes Linkup's opensm off a host that is retired. An opensm that someone else set up is left running."""

import glob
from typing import List

from ...base.files import read_text
from ...base.finding import Refusal
from ...base.operations import Change
from ...base.outcome import Outcome
from ...maintenance.cleanup import Cleanup, files_under
from . import apply, guards, layouts, service
from .api import RESTART, TOPIC, no_successor
from .host import read_host
from .wanted import is_ours

# With opensm's own timers, a standby waits 40 s before it takes over.
TAKEOVER_SECONDS = 90


def cleanup(may_be_last: bool, timeout: int) -> Cleanup:
    return Cleanup(lambda outcome: _hand_over(may_be_last, max(timeout, TAKEOVER_SECONDS), outcome), _own_files)


def _hand_over(may_be_last: bool, timeout: int, outcome: Outcome) -> None:
    if not read_host().is_in_service:
        return
    host = read_host([TOPIC])
    # It would survive the stop, and open the fabric at its first sweep without partitions.conf.
    stray = guards.stray_process(host)
    if stray:
        raise Refusal(stray)
    own_lids = {port.lid for port in host.adapters.ports if port.lid}
    alone = [fabric.port for fabric in apply.mastered_fabrics(host) if not fabric.has_live_standby(own_lids)]
    if alone and not may_be_last:
        raise Refusal(no_successor(alone[0].name, "no standby answers on this fabric"))
    stopping = Outcome(outcome.check_mode)
    apply.stop(0 if alone else timeout, stopping)
    if stopping.findings and not may_be_last:
        service.systemctl("enable", "--now", host.layout.unit)
        outcome.changed(Change(RESTART, host.layout.unit, "stop opensm, and start it again"))
        raise Refusal(no_successor(stopping.findings[0].subject, f"no standby took over within {timeout} s"))
    outcome.changes += stopping.changes
    outcome.findings += stopping.findings


def _own_files() -> List[str]:
    """The files that Linkup wrote. An admin's copy, such as opensm.conf.bak, has the same header and stays."""
    host = read_host()
    if host.runs_now_or_at_boot and not host.is_in_service:
        # That opensm may still read Linkup's partitions.conf.
        return []
    options = host.layout.options
    paths = (
        options,
        *(f"{options}.{number}" for number in range(layouts.MOST_INSTANCES)),
        host.layout.partitions,
        *layouts.SETTINGS_FILES,
        *layouts.DROP_INS,
        *sorted(glob.glob(layouts.prefix_drop_in("*"))),
    )
    own = [path for path in paths if is_ours(read_text(path) or "")]
    # The cache holds the M_Key, in guid2mkey.
    return [*(files_under(layouts.CACHE) if any(map(layouts.is_option_file, own)) else ()), *own]
