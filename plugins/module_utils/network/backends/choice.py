"""Chooses the back end for the host's network manager."""

from ...base.finding import WHOLE_HOST, Finding, InvalidValue, Refusal
from ..facts import UNITS, UNSUPPORTED, NetworkFacts
from .base import Backend
from .ifcfg import NetworkScripts, Wicked
from .ifupdown import Ifupdown
from .network_manager import NetworkManager
from .networkd import Networkd

AUTO = "auto"
BACKENDS = {backend.name: backend for backend in (Networkd, NetworkManager, Wicked, NetworkScripts, Ifupdown)}
_SPELLINGS = {
    AUTO: AUTO,
    "netplan": AUTO,
    **{spelling.lower(): name for name, backend in BACKENDS.items() for spelling in (name, backend.title)},
}


def parse_backend(value: object) -> str:
    name = _SPELLINGS.get(str(value).strip().lower())
    if name is None:
        raise InvalidValue(f"{value!r} is not a network manager; write one of {', '.join([AUTO, *BACKENDS])}")
    return name


def choose_backend(facts: NetworkFacts, asked: str) -> Backend:
    """Chooses among the network managers that run, and prefers the one that already has Linkup's files."""
    running = [name for name in facts.backends or () if asked in (AUTO, name)]
    if not running:
        units, fix = ", ".join(UNITS.values()), "enable and start the host's network manager"
        if asked != AUTO:
            units, fix = UNITS[asked], f"{fix}, or correct rdma_{facts.subject}_manager"
        seen = f"systemd reports none of these as active: {units}"
        raise Refusal(Finding(facts.code(UNSUPPORTED), WHOLE_HOST, seen, "a network manager that runs", fix))
    in_use = {interface.backend for interface in facts.recorded}
    return BACKENDS[next((name for name in running if name in in_use), running[0])](facts)
