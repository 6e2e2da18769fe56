"""The operations of the opensm module, and what later subjects may use."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from ...base.finding import Finding
from ...base.operations import Nothing, Operation
from ...base.secret import Secret
from . import codes, rules_file
from .codes import parse_pkey
from .facts import OPENSM_FACTS, TOPIC, SmInfo

__all__ = ["OPENSM_FACTS", "TOPIC", "SmInfo", "codes", "parse_pkey", "rules_file"]

# The actions of this subject's changes, besides WRITE and REMOVE. RESTORE puts an earlier file back.
INSTALL = "install"
START = "start"
STOP = "stop"
RELOAD = "reload"
RESTART = "restart"
ENABLE = "enable"
RESTORE = "restore"
BACK_UP = "back-up"
RESTRICT = "restrict"
CHANGE_PARTITION = "change-partition"


class Rendered(NamedTuple):
    """The files and settings that the controller prepares. The module's documentation describes each field."""

    options: str
    secrets: Secret
    partitions: str
    partitions_stated: bool
    known_guids: Optional[str]
    ports: Any
    stated: List[str]
    prefixes: List[List[Any]]
    prefixes_in_use: List[str]


class ConfigureArgs(NamedTuple):
    """`state` is started or reloaded."""

    state: str
    rendered: Rendered
    sm_ports: List[Dict[str, Any]]
    sm_adopt: bool
    sm_inbox_on_ndr: str
    sm_timeout: int


class Instance(NamedTuple):
    """One running opensm. `state` is None while its port has no link."""

    port: str
    guid: Optional[str]
    state: Optional[str]
    ports_verified: int


class ConfigureResult(NamedTuple):
    instances: Sequence[Instance] = ()


class StopArgs(NamedTuple):
    sm_timeout: int
    state: str = "stopped"


class RollBackArgs(NamedTuple):
    sm_timeout: int
    state: str = "restored"


CONFIGURE_SM = Operation("opensm", ConfigureArgs, ConfigureResult)
STOP_SM = Operation("opensm", StopArgs, Nothing)
ROLL_BACK_SM = Operation("opensm", RollBackArgs, Nothing)


def no_successor(subject: str, why: str) -> Finding:
    fix = "add another host to subnet_managers and provision, or accept it with -e rdma_activation_last_manager=allow"
    return Finding("retire-last-manager", subject, f"opensm must keep running: {why}", "a standby that stays", fix)
