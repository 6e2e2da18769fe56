"""Who the probe runs as. Root ignores the memlock limit and the mode of a device node, and so would hide both."""

import os
import pwd
import resource
from typing import List, NamedTuple, Optional

from ..drivers import limits
from ..finding import InvalidValue
from ..survey.live import collect
from ..survey.rows import Command

DEFAULT_USER = "nobody"

_SERVICE_LIMIT = Command("service-memlock", ("systemctl",), ("show", "-p", "DefaultLimitMEMLOCK"))


class Identity(NamedTuple):
    """With no `memlock`, the limit is inherited."""

    name: str
    uid: int
    gid: int
    groups: List[int]
    memlock: Optional[int]


def identity_for(user: Optional[str]) -> Optional[Identity]:
    """None where the probe runs as whoever started it, with their limits."""
    if user is None and os.geteuid() != 0:
        return None
    try:
        account = pwd.getpwnam(user or DEFAULT_USER)
    except KeyError:
        raise InvalidValue(f"user: this host has no user {user or DEFAULT_USER!r}; name one that it has") from None
    if account.pw_uid == os.geteuid():
        return None
    if os.geteuid() != 0:
        raise InvalidValue(f"user: only root can probe as {user!r}; become root, or leave the user out")
    groups = os.getgrouplist(account.pw_name, account.pw_gid)
    return Identity(account.pw_name, account.pw_uid, account.pw_gid, groups, _login_memlock())


def become(identity: Identity) -> None:
    if identity.memlock is not None:
        limit = resource.RLIM_INFINITY if identity.memlock == limits.UNLIMITED else identity.memlock
        try:
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (limit, limit))
        except ValueError:
            # Root in a container may not raise the hard limit, and neither may a login there.
            hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (hard, hard))
    os.setgroups(identity.groups)
    os.setgid(identity.gid)
    os.setuid(identity.uid)


def _login_memlock() -> Optional[int]:
    """From the files, because this process may stem from a login that is older than they are."""
    login = limits.read_memlock(collect(limits.ROWS)).login
    return limits.read_memlock(collect((_SERVICE_LIMIT,))).service if login is None else login
