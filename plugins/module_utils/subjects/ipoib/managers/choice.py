"""Chooses the host's network manager."""

from ....base.finding import WHOLE_HOST, Finding, InvalidValue, Refusal
from ..facts import UNITS, Facts
from .base import Manager
from .ifcfg import NetworkScripts, Wicked
from .ifupdown import Ifupdown
from .network_manager import NetworkManager
from .networkd import Networkd

AUTO = "auto"
MANAGERS = {manager.name: manager for manager in (Networkd, NetworkManager, Wicked, NetworkScripts, Ifupdown)}
_SPELLINGS = {
    AUTO: AUTO,
    "netplan": AUTO,
    **{spelling.lower(): name for name, manager in MANAGERS.items() for spelling in (name, manager.title)},
}


def parse_manager(value: object) -> str:
    name = _SPELLINGS.get(str(value).strip().lower())
    if name is None:
        raise InvalidValue(f"{value!r} is not a network manager; write one of {', '.join([AUTO, *MANAGERS])}")
    return name


def choose_manager(facts: Facts, asked: str) -> Manager:
    """Among several that run, the one that has Linkup's files keeps them."""
    running = [name for name in facts.managers or () if asked in (AUTO, name)]
    if not running:
        units, fix = ", ".join(UNITS.values()), "enable and start the host's network manager"
        if asked != AUTO:
            units, fix = UNITS[asked], f"{fix}, or correct rdma_ipoib_manager"
        seen = f"systemd reports none of these as active: {units}"
        raise Refusal(Finding("ipoib-manager-unsupported", WHOLE_HOST, seen, "a network manager that runs", fix))
    in_use = {interface.manager for interface in facts.recorded}
    return MANAGERS[next((name for name in running if name in in_use), running[0])](facts)
