"""How much memory a login and a service may lock."""

import re
from typing import Dict, Iterator, NamedTuple, Optional, Sequence

from ..base.finding import WARNING, WHOLE_HOST, Finding
from ..evidence.evidence import Evidence
from ..evidence.rows import Texts
from ..evidence.values import integer

UNLIMITED = -1

# Both are read in the order of their names, and the last setting counts.
LOGIN_FILE = "/etc/security/limits.d/99-linkup.conf"
SERVICE_FILE = "/etc/systemd/system.conf.d/99-linkup.conf"

_LIMITS_CONF = "/etc/security/limits.conf"
_LIMITS_DIRECTORY = "/etc/security/limits.d"

ROWS = (Texts((_LIMITS_CONF, f"{_LIMITS_DIRECTORY}/*.conf", SERVICE_FILE)),)

SYSTEMD_FILES = ("/usr/lib/systemd/system.conf", "/etc/systemd/system.conf")
_SYSTEMD_DIRECTORIES = tuple(f"{path}.d" for path in SYSTEMD_FILES)
# Since Linux 5.16; it was 64 KiB before.
_KERNEL_DEFAULT = "8M"
_UNITS = {"K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}

# What systemd will read at the next boot.
BOOT_ROWS = (Texts((*SYSTEMD_FILES, *(f"{directory}/*.conf" for directory in _SYSTEMD_DIRECTORIES)), lines="MEMLOCK"),)


class Memlock(NamedTuple):
    """In bytes, or UNLIMITED. `login` is None where no file sets it, so that a login inherits the limit of sshd."""

    login: Optional[int] = None
    login_file: Optional[str] = None
    service: Optional[int] = None
    login_hard: Optional[int] = None


def read_memlock(evidence: Evidence, user: str = "", groups: Sequence[str] = ()) -> Memlock:
    files = {_LIMITS_CONF: evidence.texts.get(_LIMITS_CONF, ""), **evidence.texts_in(_LIMITS_DIRECTORY)}
    shown = evidence.output("service-memlock")
    service = _bytes(shown.stdout.strip().partition("=")[2], 1) if shown and shown.ok else None
    return _login_limit(files, user, groups)._replace(service=service)


def read_memlock_at_boot(evidence: Evidence) -> Memlock:
    drop_ins = {
        name: f"{directory}/{name}" for directory in _SYSTEMD_DIRECTORIES for name in evidence.children(directory)
    }
    paths = (*SYSTEMD_FILES, *(drop_ins[name] for name in sorted(drop_ins)))
    # Of soft:hard, the first counts.
    setting = re.compile(r"^[ \t]*DefaultLimitMEMLOCK[ \t]*=[ \t]*(infinity|[0-9]{1,20}[KMGT]?)\b", re.MULTILINE)
    values = [value for path in paths for value in setting.findall(evidence.texts.get(path, ""))]
    last = values[-1] if values else _KERNEL_DEFAULT
    return read_memlock(evidence)._replace(service=_bytes(last.rstrip("KMGT"), _UNITS.get(last[-1], 1)))


def shortfalls(memlock: Memlock) -> Iterator[Finding]:
    """Warnings only: a small job still works under a low limit, and the probe shows when nothing does."""
    login = memlock.service if memlock.login is None else memlock.login
    low = {
        who: limit
        for who, limit in (("logins", login), ("services", memlock.service))
        if limit not in (None, UNLIMITED)
    }
    if low:
        fixes = {
            "logins": f"set '* - memlock unlimited' in {memlock.login_file or LOGIN_FILE}",
            "services": f"set DefaultLimitMEMLOCK=infinity in {SERVICE_FILE}, then systemctl daemon-reexec",
        }
        seen = " and ".join(f"{who} may lock {(limit or 0) // 1024} KiB" for who, limit in low.items())
        yield Finding("memlock-low", WHOLE_HOST, seen, "unlimited", "; ".join(fixes[who] for who in low), WARNING)


def _login_limit(files: Dict[str, str], user: str, groups: Sequence[str]) -> Memlock:
    """The soft limit that pam_limits gives, at most the hard one. A user's line beats a group's, and that beats *."""
    limits: Dict[str, Memlock] = {}
    lines = [
        (path, line.partition("#")[0].split()) for path, text in files.items() for line in text.lower().split("\n")
    ]
    for domains in (["*"], [f"@{group.lower()}" for group in groups], [user.lower()]):
        for path, words in lines:
            if len(words) >= 4 and words[0] in domains and words[2] == "memlock":
                for kind in ("soft", "hard") if words[1] == "-" else (words[1],):
                    limits[kind] = Memlock(_bytes(words[3], 1024), path)
    soft, hard = limits.get("soft", Memlock()), limits.get("hard", Memlock())
    return (hard if _exceeds(soft.login, hard.login) else soft)._replace(login_hard=hard.login)


def _exceeds(soft: Optional[int], hard: Optional[int]) -> bool:
    if soft is None or hard is None or hard == UNLIMITED:
        return False
    return soft == UNLIMITED or soft > hard


def _bytes(text: str, unit: int) -> Optional[int]:
    # Older systemd prints infinity as the largest 64-bit number.
    if text in ("unlimited", "infinity", "-1", str(2**64 - 1)):
        return UNLIMITED
    number = integer(text)
    return None if number is None else number * unit
