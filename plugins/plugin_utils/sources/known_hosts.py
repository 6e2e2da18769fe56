"""Looks a host up in known_hosts. paramiko's own reader knows neither wildcards nor @revoked."""

import base64
import contextlib
import functools
import hmac
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

REVOKED = "@revoked"
AUTHORITY = "@cert-authority"


class KnownKey(NamedTuple):
    marker: str
    kind: str
    key: str


def known_keys(name: str, files: Iterable[str]) -> list[KnownKey]:
    return [key for file in files for names, key in _entries(file) if _matches(name.lower(), names)]


@functools.cache
def _entries(file: str) -> list[tuple[str, KnownKey]]:
    text = ""
    with contextlib.suppress(OSError):
        text = Path(file).read_text(errors="replace")
    rows = re.findall(r"^[ \t]*(?:(@\S+)[ \t]+)?([^\s#@]\S*)[ \t]+(\S+)[ \t]+(\S+)", text, re.MULTILINE)
    return [(names, KnownKey(marker, kind, key)) for marker, names, kind, key in rows]


def _matches(name: str, names: str) -> bool:
    if hashed := re.fullmatch(r"\|1\|([A-Za-z0-9+/]{27}=)\|(\S+)", names):
        return base64.b64encode(hmac.digest(base64.b64decode(hashed[1]), name.encode(), "sha1")).decode() == hashed[2]
    fitting = [pattern for pattern in names.lower().split(",") if _fits(name, pattern.removeprefix("!"))]
    return bool(fitting) and not any(pattern.startswith("!") for pattern in fitting)


def _fits(name: str, pattern: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return name == pattern
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))
