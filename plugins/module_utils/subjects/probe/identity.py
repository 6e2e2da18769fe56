"""Who the probe runs as. Root ignores the memlock limit and the mode of a device node, and so would hide both."""

import contextlib
import grp
import os
import pwd
import resource
from typing import Iterator, List, NamedTuple, Optional

from ...base.finding import InvalidValue
from ...evidence.live import collect
from ...evidence.rows import Command

DEFAULT_USER = "nobody"

_SERVICE_LIMIT = Command("service-memlock", ("systemctl",), ("show", "-p", "DefaultLimitMEMLOCK"))


class Identity(NamedTuple):
    """With no `memlock`, the limit is inherited."""

    name: str
    uid: int
    gid: int
    groups: List[int]
    memlock: Optional[int]


def identity_for(user: Optional[str], as_login: bool) -> Optional[Identity]:
    """None where the probe runs as whoever started it, with their memlock."""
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
    # Listing groups asks the site's directory, which every node of a job would do at once.
    groups = os.getgrouplist(user, account.pw_gid) if user else [account.pw_gid]
    limit = _login_memlock(account.pw_name, groups) if as_login else None
    return Identity(account.pw_name, account.pw_uid, account.pw_gid, groups, limit)


def become(identity: Identity) -> None:
    if identity.memlock is not None:
        try:
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (identity.memlock, identity.memlock))
        except ValueError:
            # Root in a container may not raise the hard limit, and neither may a login there.
            hard = resource.getrlimit(resource.RLIMIT_MEMLOCK)[1]
            resource.setrlimit(resource.RLIMIT_MEMLOCK, (hard, hard))
    os.setgroups(identity.groups)
    os.setgid(identity.gid)
    os.setuid(identity.uid)


def _login_memlock(user: str, groups: List[int]) -> Optional[int]:
    """From the files, because this process may stem from a login that is older than they are."""
    from ...devices import memlock

    limit = memlock.read_memlock(collect(memlock.ROWS, with_cards=False), user, list(_names_of(groups))).login
    if limit is None:
        limit = memlock.read_memlock(collect((_SERVICE_LIMIT,), with_cards=False)).service
    return resource.RLIM_INFINITY if limit == memlock.UNLIMITED else limit


def _names_of(groups: List[int]) -> Iterator[str]:
    for group in groups:
        with contextlib.suppress(KeyError):
            yield grp.getgrgid(group).gr_name
