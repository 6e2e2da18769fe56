"""Rules about opensm's log.

Whenever it cannot bind, opensm guesses that another instance is running. No rule here repeats that guess.
"""

import re
from collections import Counter
from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.platforms import ILLUMOS
from ....module_utils.devices.ports import Port
from ....module_utils.devices.survey import Survey
from ....module_utils.subjects.opensm.api import OPENSM_FACTS
from ...core.cluster import Host
from .kernel import last

_BOUND = "opensm bound to an InfiniBand port"
_TO_THE_SECOND = len("Jan 01 00:00:00")
# The first of these that the log has is nearest to the cause.
_BIND_ERRORS = {
    "ERR 542C": "the port's umad device would not open: modprobe ib_umad, and start opensm again, as root",
    "ERR 5426": "see ibstat: a port in Ethernet mode, or a virtual function, cannot hold a subnet manager",
    "ERR 5424": "give opensm the GUID of one of this host's InfiniBand ports; ibstat -p lists them",
    "ERR 3118|ERR 2E10|Error from osm_opensm_bind": "see ibstat for the port's link layer, and modprobe ib_umad",
}


def bind_failure(survey: Survey) -> Finding | None:
    """Unless an opensm has started since."""
    if OPENSM_FACTS.of(survey).processes:
        return None
    runs = list((survey.logs.opensm or {}).values())
    # What opensm prints as it exits is in no log.
    if all(run == _since_last_success(run) for run in runs):
        runs.append(survey.logs.pasted or [])
    for run in runs:
        for pattern, fix in _BIND_ERRORS.items():
            if line := last(pattern, _since_last_success(run)):
                return Finding("sm-bind-failed", WHOLE_HOST, quoted(line), _BOUND, fix)
    return None


def failed_binds(host: Host) -> Iterator[Finding]:
    survey = host.survey
    failure = bind_failure(survey)
    if failure is None or (survey.platform and survey.platform.name == ILLUMOS):
        return
    if not survey.ports and not survey.all_ports:
        yield failure
    # A host without an InfiniBand port is a matter for the rule about protocols.
    for port in _waiting_ports(host):
        yield _disabled(port) if port.has_smi is False and not port.virtual else failure._replace(subject=port.name)


def _disabled(port: Port) -> Finding:
    seen = "opensm cannot bind to the port, whose capability mask has IsSMdisabled"
    fix = "run the SM on a switch or another host. On a BlueField in DPU mode, run it on the Arm side"
    return Finding("sm-disabled-port", port.name, seen, "a port that may hold a subnet manager", fix)


def receive_loop(host: Host) -> Iterator[Finding]:
    # Another system's pgrep may refuse the options of Linux's, which looks like no process.
    if OPENSM_FACTS.of(host.survey).processes == [] and not host.survey.platform:
        return
    for path, run in (host.survey.logs.opensm or {}).items():
        # PerfMgr uses the number 5404 for something else.
        errors = [line for line in run[-10:] if re.search("ERR 5404: recv error .*temporarily unavailable", line)]
        is_flood = any(count > 1 for count in Counter(line[:_TO_THE_SECOND] for line in errors).values())
        # People quote one line of the flood.
        if is_flood or (len(run) == len(errors) == 1 and not host.survey.all_ports):
            seen, wanted = (
                quoted(errors[-1]) + (", over and over" if is_flood else ""),
                "an opensm that sleeps until a packet comes",
            )
            fix = f"stop this opensm before {path} fills the disk, and run the SM on a switch or another host"
            yield Finding("sm-receive-loop", WHOLE_HOST, seen, wanted, fix, ERROR if is_flood else WARNING)


def fabric_errors(host: Host) -> Iterator[Finding]:
    survey = host.survey
    for run in (survey.logs.opensm or {}).values():
        still_matters = not survey.all_ports or OPENSM_FACTS.of(survey).processes or _waiting_ports(host)
        if still_matters and (line := last("ERR 0D01", _since_last_success(run))):
            fix = "find both ports by the routes in opensm's log, and restore the GUID on each card's label"
            yield Finding("duplicate-guid", WHOLE_HOST, quoted(line), "a GUID of its own for each port", fix)
        # Joins to other groups fail on every healthy fabric.
        if not survey.all_ports and (line := last(r"ERR 1B1[12].*ff12:401b:\w+::ffff:ffff", run)):
            fix = "in partitions.conf, give the partition the ipoib flag, with an mtu and a rate that the port has"
            yield Finding("ipoib-join-failed", WHOLE_HOST, quoted(line), "the broadcast group joined", fix, WARNING)


def quoted(line: str) -> str:
    words = re.sub("^.*?(?=ERR [0-9A-F]{4})", "", line)
    return f'opensm says "{words}"'


def _since_last_success(run: list[str]) -> list[str]:
    successes = (at for at, line in enumerate(run) if re.search("SUBNET UP|Entering STANDBY", line))
    return run[max(successes, default=-1) + 1 :]


def _waiting_ports(host: Host) -> list[Port]:
    return [port for port, _, _ in host.wanted_ports if port.is_infiniband and port.has_link and not port.is_active]
