"""The four steps of the probe_peer module.

A fault of this host is a finding. A failure between two hosts is only returned, as `failure`: it takes other partners
to tell which end is to blame.
"""

import functools
import re
from typing import Any, Dict, List, Mapping, Optional, Sequence

from ...base.finding import InvalidValue
from ...base.outcome import Outcome
from ...base.plain import plain
from . import peer_ends, session
from .children import Work
from .identity import identity_for
from .targets import Target, about, obstacle

# How long the kernel may take to give up on finding one neighbour.
_SECONDS_FOR_EACH_CALLER = 3

Link = Dict[str, Any]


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
            self._results[id(self._only_link(name))].update(values)

    def answer(self, targets: Sequence[Target], user: Optional[str]) -> None:
        works: Dict[str, Work] = {}
        for name, target in self._usable(targets).items():
            calls = [(_partition(link), _other_end(link)) for link in self._by_port[name]]
            works[name] = functools.partial(peer_ends.answer, target, calls)
        allowed = self._timeout + _SECONDS_FOR_EACH_CALLER * max(map(len, self._by_port.values()), default=0)
        for name, values in self._start(works, targets, user, allowed).items():
            for link, given in zip(self._by_port[name], values["answers"]):
                self._results[id(link)].update(given)

    def exchange(self, name: str) -> None:
        orders = {port: plain(_other_end(self._only_link(port))) for port in self._by_port}
        for port, (values, finding) in session.give_orders(name, orders, self._timeout, is_last=True).items():
            result = self._results[id(self._only_link(port))]
            result.update(values, proven=finding is None, **({"failure": plain(finding)} if finding else {}))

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
