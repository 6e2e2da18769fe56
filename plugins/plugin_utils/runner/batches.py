"""Which hosts enter each play, and in which batches."""

from collections.abc import Mapping
from typing import Any

from ansible import context
from ansible.errors import AnsibleError

from ..engine.lock_plan import UNLOCK
from .store import Store

# An empty list is an error, and an unknown name a warning.
_NO_HOSTS = ["!all"]
# With these options, Ansible works out the plays and runs none.
_ONLY_LISTING = ("syntax", "listhosts", "listtasks", "listtags")


def require_hosts(variables: Mapping[str, Any]) -> None:
    if not variables["groups"]["all"] and not any(map(context.CLIARGS.get, _ONLY_LISTING)):
        raise AnsibleError("No host was surveyed: the inventory that -i names is empty.")


def batches_of(stage: str) -> list[list[str]]:
    """Each host is only in the first batch that names it."""
    seen: set[str] = set()
    batches = []
    for batch in Store().batches(stage):
        batches.append([host for host in batch if host not in seen])
        seen.update(batch)
    return [batch for batch in batches if batch]


def play_hosts(stage: str) -> list[str]:
    """The hosts with work in the stage and their helpers, or those of one of the plays that every run has."""
    store = Store()
    match stage:
        case "try-start":
            hosts = ["all"]
        case "choose":
            hosts = [] if store.awaits_first_plan() else ["all"]
        case "survey":
            hosts = store.audience() if store.awaits_first_plan() else []
        case "report":
            hosts = store.audience()
        case _ if stage == UNLOCK:
            hosts = store.locked_hosts()
        case _:
            hosts = [host for name in (stage, f"{stage}-helpers") for batch in store.batches(name) for host in batch]
    return list(dict.fromkeys(hosts)) or _NO_HOSTS
