"""Says which of a host's ports the user means, from `rdma_ports` or a module's `ports` option."""

import re
from typing import Any, Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence

from .finding import InvalidValue
from .hardware import parse_model
from .identifiers import parse_guid, parse_mode, parse_pci, parse_psid, quoted_text
from .survey.ports import Port


class Match(NamedTuple):
    pci: Optional[str] = None
    psid: Optional[str] = None
    guid: Optional[str] = None
    model: Optional[str] = None
    device: Optional[str] = None
    port: Optional[int] = None

    def __str__(self) -> str:
        return ", ".join(f"{key} {value}" for key, value in self._asdict().items() if value) or "any port"


class PortRequest(NamedTuple):
    match: Match = Match()
    mode: Optional[str] = None
    min_rate: Optional[float] = None


class WantedPort(NamedTuple):
    port: Port
    mode: Optional[str] = None
    min_rate: Optional[float] = None


def matches(match: Match, port: Port) -> bool:
    if match.psid not in (None, port.psid) or match.model not in (None, port.model):
        return False
    if match.device not in (None, port.device) or match.guid not in (None, port.guid):
        return False
    if match.port is None:
        return match.pci in (None, port.pci)
    # Port 2 of a dual-port mlx5 card is also port 1 of its second function: either way of naming it will do.
    names_function = match.device is not None or match.pci == port.pci
    if names_function and match.pci in (None, port.pci) and match.port == port.port:
        return True
    return match.pci in (None, port.pci, port.card) and match.port == port.connector


def wanted_ports(ports: Sequence[Port], requests: Sequence[PortRequest]) -> List[WantedPort]:
    """The ports that must work. Where several requests match a port, the later one's settings win.

    With no request these are the ports with a link; if there is none, all ports, so that each says why it has none.
    """
    if not requests:
        return [WantedPort(port) for port in [port for port in ports if port.has_link] or ports]
    wanted = []
    for port in ports:
        latest_first = [request for request in reversed(requests) if matches(request.match, port)]
        if latest_first:
            mode = next((request.mode for request in latest_first if request.mode), None)
            min_rate = next((request.min_rate for request in latest_first if request.min_rate), None)
            wanted.append(WantedPort(port, mode, min_rate))
    return wanted


def unmatched(ports: Sequence[Port], requests: Sequence[PortRequest]) -> List[PortRequest]:
    return [request for request in requests if not any(matches(request.match, port) for port in ports)]


def parse_port_number(value: object) -> int:
    if not re.fullmatch("[1-8]", str(value).strip()):
        raise InvalidValue(f"{value!r} is not a port number; ports count from 1")
    return int(str(value))


def parse_rate(value: object) -> float:
    match = re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]+)?) *(?:g|gb|gbps|gbit/s|gb/s|gb/sec)?", str(value).strip().lower())
    if not match or not float(match.group(1)):
        raise InvalidValue(f"{value!r} is not a rate; write it in Gb/s, as in 200")
    return float(match.group(1))


def parse_device(value: object) -> str:
    return quoted_text(value, "a device name", "mlx5_0")


_MATCH_PARSERS: Dict[str, Callable[[object], Any]] = {
    "pci": parse_pci,
    "psid": parse_psid,
    "guid": parse_guid,
    "model": parse_model,
    "device": parse_device,
    "port": parse_port_number,
}


def parse_match(value: object) -> Match:
    return Match(**parse_keys(value, _MATCH_PARSERS))


def parse_requests(entries: Optional[Sequence[object]]) -> List[PortRequest]:
    """From a module's `ports` option, which takes what `rdma_ports` takes."""
    parsers: Dict[str, Callable[[object], Any]] = {
        "match": parse_match,
        "mode": parse_mode,
        "min_rate": parse_rate,
    }
    requests = []
    for position, entry in enumerate(entries or ()):
        try:
            requests.append(PortRequest(**parse_keys(entry, parsers)))
        except InvalidValue as error:
            raise InvalidValue(f"ports[{position}]: {error}") from None
    return requests


def parse_keys(entry: object, parsers: Mapping[str, Callable[[object], Any]]) -> Dict[str, Any]:
    return {key: parsers[key](value) for key, value in given_keys(entry, list(parsers)).items()}


def given_keys(entry: object, known: Sequence[str]) -> Dict[str, Any]:
    """Keys take any letter case, and - for _. One that is left empty counts as absent."""
    if not isinstance(entry, Mapping):
        raise InvalidValue(f"{entry!r} is not a mapping; write one with the keys {', '.join(known)}")
    given = {}
    for written, value in entry.items():
        key = str(written).strip().lower().replace("-", "_")
        if key not in known:
            import difflib  # Only for a mistake, to keep the probe's start quick.

            near = difflib.get_close_matches(key, known, n=1)
            advice = f"did you mean {near[0]}?" if near else f"use {', '.join(known)}"
            raise InvalidValue(f"{written} is not a key; {advice}")
        if key in given:
            raise InvalidValue(f"{key} is given twice; keep one")
        given[key] = value
    return {key: value for key, value in given.items() if value is not None}
