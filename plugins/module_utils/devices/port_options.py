"""Parses the entries of `rdma_ports` and of a module's `ports` option, and the matches in other options."""

import re
from typing import Any, Callable, Dict, List, Mapping, Optional, Sequence, Tuple

from ..base.finding import InvalidValue
from ..base.hardware import parse_model
from ..base.identifiers import parse_guid, parse_mode, parse_pci, parse_psid, quoted_text
from .selection import UNUSED, Match, PortRequest, VfOptions

MOST_PORTS = 4096
# A GUID or MAC has one byte for the number of its VF.
MOST_VFS = 255
VF_LINKS = ("follow", "up", "down")

Parser = Callable[[object], Any]

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def parse_port_number(value: object) -> int:
    if not re.fullmatch("[1-9][0-9]{0,3}", str(value).strip()):
        raise InvalidValue(f"{value!r} is not a port number; ports count from 1")
    return int(str(value))


def parse_rate(value: object) -> float:
    match = re.fullmatch(r"([0-9]{1,4}(?:\.[0-9]+)?) *(?:g|gb|gbps|gbit/s|gb/s|gb/sec)?", str(value).strip().lower())
    if not match or not float(match.group(1)):
        raise InvalidValue(f"{value!r} is not a rate; write it in Gb/s, as in 200")
    return float(match.group(1))


def parse_device(value: object) -> str:
    return quoted_text(value, "a device name", "mlx5_0")


def parse_port_name(value: object) -> str:
    name = quoted_text(value, "a name for ports", "rails").lower()
    if not re.fullmatch("[a-z0-9][a-z0-9_.-]{0,31}", name):
        raise InvalidValue(f"{value!r:.80} is not a name for ports; use up to 32 letters, digits and _.-, as in rails")
    return name


def parse_count(value: object) -> int:
    text = str(value).strip()
    if not re.fullmatch("[0-9]{1,4}", text) or not 1 <= int(text) <= MOST_PORTS:
        raise InvalidValue(f"{value!r:.80} is not a number of ports; write one from 1 to {MOST_PORTS}")
    return int(text)


def parse_state(value: object) -> str:
    if str(value).strip().lower() != UNUSED:
        raise InvalidValue(f"{value!r:.80} is not a state; write {UNUSED}, or leave it out for a port that must work")
    return UNUSED


def parse_network(value: object) -> str:
    import ipaddress  # Slow to import, and most probes name no network.

    example = "10.1.0.0/16"
    text = quoted_text(value, "an IP network", example)
    try:
        if "/" in text:
            return str(ipaddress.ip_network(text, strict=False))
    except ValueError:
        pass
    raise InvalidValue(f'{text!r:.80} is not an IP network; write one with its prefix length, as in "{example}"')


def parse_boolean(value: object) -> bool:
    answer = _BOOLEANS.get(str(value).strip().lower())
    if answer is None:
        raise InvalidValue(f"{value!r:.80} is neither true nor false; write one of them")
    return answer


def parse_vf_count(value: object) -> int:
    text = str(value).strip()
    if not re.fullmatch("[0-9]{1,3}", text) or int(text) > MOST_VFS:
        raise InvalidValue(f"{value!r:.80} is not a number of virtual functions; write one from 0 to {MOST_VFS}")
    return int(text)


def parse_vf_link(value: object) -> str:
    """Also takes the words of `ip link`."""
    word = str(value).strip().lower()
    word = dict(zip(("auto", "enable", "disable"), VF_LINKS)).get(word, word)
    if word not in VF_LINKS:
        raise InvalidValue(f"{value!r:.80} is not a link policy; write follow, up or down")
    return word


VF_PARSERS: Dict[str, Parser] = {
    "count": parse_vf_count,
    "partition": lambda value: quoted_text(value, "the name of a partition", "jobs"),
    "link": parse_vf_link,
    "bind": parse_boolean,
    "salt": lambda value: quoted_text(value, "a salt", "site-b"),
}


def parse_vfs(value: object) -> Dict[str, Any]:
    """A number stands for {count: number}."""
    given = parse_keys(value if isinstance(value, Mapping) else {"count": value}, VF_PARSERS)
    if "count" not in given:
        raise InvalidValue("count is missing; say how many virtual functions each port gets")
    return given


def _listed(value: object) -> List[object]:
    """One value of a match, or a list of them."""
    values = [item for item in value if item is not None] if isinstance(value, (list, tuple)) else [value]
    if not values:
        raise InvalidValue("an empty list matches no port; write at least one value, or remove the key")
    if len(values) > MOST_PORTS:
        raise InvalidValue(f"the list has {len(values)} values; write at most {MOST_PORTS}")
    return values


def _one_or_many(parse: Parser) -> Callable[[object], Tuple[Any, ...]]:
    return lambda value: tuple(map(parse, _listed(value)))


MATCH_PARSERS: Dict[str, Parser] = {
    "pci": _one_or_many(parse_pci),
    "psid": _one_or_many(parse_psid),
    "guid": _one_or_many(parse_guid),
    "model": _one_or_many(parse_model),
    "device": _one_or_many(parse_device),
    "port": _one_or_many(parse_port_number),
    "name": _one_or_many(parse_port_name),
}


def parse_match(value: object) -> Match:
    return Match(**parse_keys(value, MATCH_PARSERS))


def parse_requests(entries: Optional[Sequence[object]]) -> List[PortRequest]:
    """From a module's `ports` option, which takes what `rdma_ports` takes."""
    parsers: Dict[str, Parser] = {
        "match": parse_match,
        "mode": parse_mode,
        "min_rate": parse_rate,
        "name": parse_port_name,
        "count": parse_count,
        "state": parse_state,
        "rdma": parse_boolean,
        "network": parse_network,
        "vfs": parse_vfs,
        "gpu": parse_boolean,
    }
    requests: List[PortRequest] = []
    for position, entry in enumerate(entries or ()):
        try:
            given = parse_keys(entry, parsers)
            vfs = given.pop("vfs", {})
            given.update(exactly=given.pop("count", None), vfs=vfs.pop("count", None), vf_options=VfOptions(**vfs))
            request = PortRequest(**given)
            check_request(request, requests)
        except InvalidValue as error:
            raise InvalidValue(f"ports[{position}]: {error}") from None
        requests.append(request)
    return requests


def check_request(request: PortRequest, earlier: Sequence[PortRequest]) -> None:
    """Refuses keys that are each right, and wrong together."""
    if request.state == UNUSED and (
        request.mode or request.min_rate or request.name or request.exactly or request.network
    ):
        raise InvalidValue("an unused port is left alone, so give only match with state: unused")
    if request.state == UNUSED and request.vfs is not None:
        raise InvalidValue("an unused port is left alone; for VFs on a port that need not work, write rdma: false")
    if request.vf_options.partition and request.mode == "eth":
        raise InvalidValue("only InfiniBand has partitions; remove the partition from vfs, or write mode: ib")
    if request.min_rate and not request.rdma:
        raise InvalidValue("a port with rdma: false is not checked, so min_rate would do nothing; remove one of them")
    if request.network and (request.mode == "ib" or not request.rdma):
        raise InvalidValue("network says where to prove a RoCE port; remove it from this entry")
    if request.gpu and not request.wants_rdma:
        raise InvalidValue("a port with gpu: true must carry RDMA; remove gpu from this entry")
    for name in request.match.name:
        if all(each.name != name for each in earlier):
            raise InvalidValue(f"no earlier entry has the name {name}; to name ports, write name beside match")


def parse_keys(entry: object, parsers: Mapping[str, Parser]) -> Dict[str, Any]:
    return {key: parsers[key](value) for key, value in given_keys(entry, list(parsers)).items()}


def given_keys(entry: object, known: Sequence[str]) -> Dict[str, Any]:
    """Keys take any letter case, and - for _. One that is left empty counts as absent."""
    if not isinstance(entry, Mapping):
        raise InvalidValue(f"{entry!r} is not a mapping; write one with the keys {', '.join(known)}")
    given = {}
    for written, value in entry.items():
        key = str(written).strip().lower().replace("-", "_")
        if key not in known:
            import difflib  # Only for an error, to keep the probe's start quick.

            near = difflib.get_close_matches(key, known, n=1)
            advice = f"did you mean {near[0]}?" if near else f"use {', '.join(known)}"
            raise InvalidValue(f"{written} is not a key; {advice}")
        if key in given:
            raise InvalidValue(f"{key} is given twice; keep one")
        given[key] = value
    return {key: value for key, value in given.items() if value is not None}
