"""Takes off what a launcher, a log collector or a CI job has put before each line, and keeps the host that it names."""

import re
from typing import NamedTuple

_HOST = r"(?P<host>[\w.-]{1,64})"
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_DATE = rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
# A group named `pod` is a host that is a container.
_PREFIXES = {
    "the journal and syslog": rf"(?:[A-Z][a-z]{{2}} +\d\d? {_CLOCK}|{_DATE}|\[ *\d+\.\d+\]) {_HOST} "
    r"(?:kernel|[\w./@-]+\[\d+\]|bash|sh|python3?|root): ?",
    "a CI log": rf"(?:{_DATE}|\[{_DATE}\]|\[{_CLOCK}\])(?: \d\d[OE]\+?| (?:stdout|stderr) [FP])?(?: |$)|#\d+ \d+\.\d+ ",
    "a mail's quoting, below another prefix": r">+(?: |$)",
    "mpirun": r"\[\d+,(?P<rank>\d+)\](?:\[[^\]]*\])?<std(?:out|err)>: ?",
    "srun": r"(?P<rank>\d{1,6}):(?: |$)",
    "torchrun": r"\[(?:rank|default)(?P<rank>\d+)\]: ?",
    "kubectl": r"\[pod/(?P<pod>[\w.-]+)/[\w.-]+\] ?",
    "docker compose": r"(?P<pod>[\w.-]+[-_]\d+) +\|(?: |$)",
    "Ray and vLLM": r"\([\w:. -]{0,80}pid=\d+(?:, ip=(?P<host>[0-9a-f.:]+))?\) ?",
    "pdsh's and clush's own errors": rf"(?:pdsh@[\w.-]+|clush): {_HOST}: ",
}
_PATTERNS = [re.compile(pattern) for pattern in _PREFIXES.values()]
ANY_PREFIX = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", pattern) for pattern in _PREFIXES.values()))


class Line(NamedTuple):
    number: int
    text: str
    host: str = ""
    rank: str = ""
    in_container: bool = False
    # pdsh or clush ran a command on the host.
    was_asked: bool = False


def without_prefixes(line: Line) -> Line:
    """They may be nested. The innermost host counts."""
    while ANY_PREFIX.match(line.text):
        prefix = next(filter(None, (pattern.match(line.text) for pattern in _PATTERNS)))
        named = prefix.groupdict()
        line = line._replace(
            text=line.text[prefix.end() :].lstrip(),
            host=short_name(named.get("host") or named.get("pod") or "") or line.host,
            rank=named.get("rank") or line.rank,
            in_container="pod" in named or line.in_container,
        )
    return line


def short_name(host: str) -> str:
    """Programs print the name with its domain or without it."""
    return host if re.fullmatch(r"[0-9.]+", host) else host.partition(".")[0]
