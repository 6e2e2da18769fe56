"""The four steps of the probe_peer module.

A fault of this host is a finding. A failure between two hosts is only returned, as `failure`: it takes other partners
to tell which end is to blame.
"""

import functools
import re
from typing import Any, Callable, Dict, List, Mapping, Optional, Sequence

from ...base.finding import InvalidValue, Refusal
from ...base.outcome import Outcome
from ...base.plain import plain
from ...devices.port_options import parse_requests
from ...devices.selection import Match, PortRequest
from . import datagrams, paths, peer_ends, session
from .addressing import ROCE_V2, Address
from .api import ANSWER, CLOSE, EXCHANGE, OFFER, OTHER_END, THIS_END
from .children import Work, read_within
from .identity import identity_for
from .targets import Target, about, as_configured, check_seconds, find_targets, interface_of, obstacle

# How long the kernel may take to give up on finding one neighbour.
_SECONDS_FOR_EACH_CALLER = 3

Link = Dict[str, Any]


def take_step(options: Dict[str, Any], outcome: Outcome) -> None:
    """Takes all options of the probe_peer module."""
    check_seconds("timeout", options["timeout"], 0.1)
    step, links = options["step"], options["links"]
    steps = Steps(links, options["timeout"], outcome)
    try:
        if step in (OFFER, ANSWER):
            linked = [PortRequest(Match(device=(link["device"],), port=(link["port"],))) for link in links]
            found = find_targets([*parse_requests(options["ports"]), *linked], 0, options["timeout"])
            targets = as_configured(found.targets, options["addresses"], options["traffic_class"])
            (steps.offer if step == OFFER else steps.answer)(targets, options["user"])
        elif step == EXCHANGE:
            steps.exchange(options["session"])
        elif step == CLOSE:
            session.give_orders(options["session"], {}, options["timeout"], is_last=True)
        steps.read_counters()
    finally:
        outcome.returns({"links": steps.results})


class Steps:
    def __init__(self, links: Sequence[Link], timeout: float, outcome: Outcome) -> None:
        self._timeout, self._outcome = timeout, outcome
        self._by_port: Dict[str, List[Link]] = {}
        for link in links:
            self._by_port.setdefault(f"{link['device']}/{link['port']}", []).append(link)
        self._results = {id(link): {key: value for key, value in link.items() if key != "other"} for link in links}

    @property
    def results(self) -> List[Link]:
        return list(self._results.values())

    def offer(self, targets: Sequence[Target], user: Optional[str]) -> None:
        works: Dict[str, Work] = {}
        for name, target in self._usable(targets).items():
            link = self._only_link(name)
            works[name] = functools.partial(peer_ends.call, target, _partition(link), self._timeout / 2)
        for name, values in self._start(works, targets, user, self._timeout).items():
            self._note(self._only_link(name), {"end": values["end"]}, values["address"])

    def answer(self, targets: Sequence[Target], user: Optional[str]) -> None:
        works: Dict[str, Work] = {}
        for name, target in self._usable(targets).items():
            calls = [(_partition(link), _other_end(link)) for link in self._by_port[name]]
            works[name] = functools.partial(peer_ends.answer, target, calls)
        allowed = self._timeout + _SECONDS_FOR_EACH_CALLER * max(map(len, self._by_port.values()), default=0)
        for name, values in self._start(works, targets, user, allowed).items():
            for link, given in zip(self._by_port[name], values["answers"]):
                self._note(link, given, values["address"])

    def exchange(self, name: str) -> None:
        others = {port: _other_end(self._only_link(port)) for port in self._by_port}
        allowed = self._timeout + (datagrams.MOST_SECONDS if any(end.mailbox for end in others.values()) else 0)
        for port, (values, finding) in session.give_orders(name, plain(others), allowed, is_last=True).items():
            address = values.pop("address", None)
            verdict = {"proven": finding is None, **({"failure": plain(finding)} if finding else {})}
            self._note(self._only_link(port), {**values, **verdict}, address)

    def read_counters(self) -> None:
        """A VLAN has no counters of its own, so they are those of the interface behind the port's first GID."""

        def read() -> Dict[str, Dict[str, int]]:
            ports = {
                name: interface_of(links[0]["device"], links[0]["port"], 0) for name, links in self._by_port.items()
            }
            return {name: paths.read_priority_counters(interface) for name, interface in ports.items() if interface}

        self._outcome.returns({"counters": self._if_in_time("the counters", read)})

    def _note(self, link: Link, given: Dict[str, Any], address: Optional[Dict[str, Any]]) -> None:
        """Keeps a child's result for a link, with what the host knows of a RoCE path."""
        result = self._results[id(link)]
        result.update(given)
        if address and address["transport"] == ROCE_V2:
            result.update(self._if_in_time("the routes", lambda: _path_details(link, given, Address(**address))))
        if "failure" in result:
            result.pop("end", None)

    def _if_in_time(self, what: str, read: Callable[[], Dict[str, Any]]) -> Dict[str, Any]:
        """The test's own verdict must not be lost to a driver that blocks these readings."""
        try:
            return dict(read_within(self._timeout, what, read))
        except Refusal:
            return {}

    def _usable(self, targets: Sequence[Target]) -> Dict[str, Target]:
        by_name = {target.port.name: target for target in targets}
        usable = {}
        for name in self._by_port:
            if name not in by_name:
                raise InvalidValue(f"links: this host has no port {name}; it has {', '.join(by_name) or 'none'}")
            finding = obstacle(by_name[name])
            if finding:
                self._outcome.findings.append(about(by_name[name], finding))
            else:
                usable[name] = by_name[name]
        return usable

    def _start(
        self, works: Mapping[str, Work], targets: Sequence[Target], user: Optional[str], allowed: float
    ) -> Dict[str, Dict[str, Any]]:
        name, given = session.start(works, identity_for(user, as_login=True), allowed)
        self._outcome.returns({"session": name})
        for target in targets:
            finding = given[target.port.name].finding if target.port.name in given else None
            if finding:
                self._outcome.findings.append(about(target, finding))
        return {port: answer.values for port, answer in given.items() if answer.finding is None}

    def _only_link(self, name: str) -> Link:
        if len(self._by_port[name]) > 1:
            raise InvalidValue(f"links: {name} is listed twice; a port makes one call at a time")
        return self._by_port[name][0]


def _partition(link: Link) -> int:
    text = str(link["partition"]).strip().lower()
    if not re.fullmatch("0x[0-9a-f]{1,4}", text):
        raise InvalidValue(f'links: {link["partition"]!r} is not a P_Key; write it in quotes, as in "0x7fff"')
    return int(text, 16)


def _other_end(link: Link) -> peer_ends.End:
    try:
        return peer_ends.read_end(link["other"])
    except (KeyError, TypeError):
        raise InvalidValue("links: other must be the end that the other host's step returned, unchanged") from None


def _path_details(link: Link, given: Dict[str, Any], own: Address) -> Dict[str, Any]:
    """Adds this host's MAC addresses to its end, and finds the faults for which one end alone is to blame."""
    interface = interface_of(link["device"], link["port"], own.gid_index)
    if not interface:
        return {}
    if link.get("other"):
        other = _other_end(link)
        own_ip, other_ip = paths.ip_of(own.gid), paths.ip_of(other.address.gid)
        wrong_rail = paths.wrong_rail(interface, other_ip, other.interface, other.macs or {})
        if wrong_rail:
            return {"failure": wrong_rail, "blames": OTHER_END, "proven": False}
        is_unreachable = given.get("failure", {}).get("code") == "peer-unreachable"
        no_route = paths.no_route(interface, own_ip, other_ip) if is_unreachable else None
        if no_route:
            return {"failure": no_route, "blames": THIS_END}
    if "end" not in given:
        return {}
    return {"end": {**given["end"], "interface": interface, "macs": paths.read_macs(interface)}}
