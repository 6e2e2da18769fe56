"""Whether each master routes with the engine that it was given. Only its log says so."""

import re
from collections.abc import Iterator, Mapping

from ....module_utils.base.finding import ERROR, WARNING, Finding
from ....module_utils.devices.logs import OPENSM_LOG
from ....module_utils.subjects.opensm import options
from ...core.cluster import Host
from .masters import as_sm_host, instances

_DEFAULT_ENGINE = "minhop"
_NO_FALLBACK = "no_fallback"
_LOG_INFO = 0x02


def fallbacks(host: Host) -> Iterator[Finding]:
    for port, process in instances(host):
        given = process.options or {}
        log = given.get("log_file", OPENSM_LOG)
        names = re.findall("[^, \t]+", given.get("routing_engine", ""))
        engines = [name for name in names if name not in (_NO_FALLBACK, "(null)")]
        line = (host.survey.logs.routing or {}).get(log)
        if not (engines and line and as_sm_host(host).is_master_on(port)):
            continue
        used = _engine_in_use(line, engines)
        if "No routing engine able" in line:
            seen = f"{', '.join(engines)} cannot route this fabric, so the switches get no new routes"
        elif used and used != engines[0]:
            seen = f"{engines[0]} cannot route this fabric, and opensm has fallen back to {used}"
        else:
            continue
        fix = (
            f"{log} says why: repair the cable or switch that it names, "
            "or set routing_engine in rdma_sm_options to one that fits the fabric"
        )
        if not _logs_each_routing(given):
            fix += "; this opensm may not log a recovery until it has force_log_flush TRUE and log_flags 0x03"
        severity = WARNING if used in engines else ERROR
        yield Finding("routing-fallback", port.name, seen, f"routes by {engines[0]}", fix, severity)


def _engine_in_use(line: str, engines: list[str]) -> str | None:
    if success := re.search(r"([\w-]+) tables configured", line):
        return success[1]
    # opensm flushes its log after an error, so the success of the next engine may still be in its buffer.
    failure = re.search(r"([\w-]+): cannot build", line)
    if failure and failure[1] in engines:
        return [*engines, _DEFAULT_ENGINE][engines.index(failure[1]) + 1]
    return None


def _logs_each_routing(given: Mapping[str, str]) -> bool:
    flags = options.number(given.get("log_flags"))
    return given.get("force_log_flush") == "TRUE" and (flags is None or bool(flags & _LOG_INFO))
