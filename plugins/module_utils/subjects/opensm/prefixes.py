"""Chooses each fabric's subnet prefix: the one that it has, or for a new fabric one that no other has."""

import itertools
import re
from typing import Dict, Mapping, Optional, Sequence

from ...devices.ports import Port
from ...devices.selection import matches, name_of
from . import binding, layouts, options
from .host import Host
from .wanted import Wanted

NEW_FABRIC = 0


def choose(
    ports: Sequence[Port], host: Host, wanted: Wanted, neighbours: Mapping[str, Optional[int]]
) -> Dict[str, int]:
    """By port GUID. `neighbours` has, for ports that no SM has set up, the prefix at the other end of the cable:
    NEW_FABRIC if that was never set up either, and None if it does not answer."""
    asked = {port.name: _asked(port, wanted) for port in ports}
    present = {
        port.name: host.facts.prefixes.get(port.name) or neighbours.get(port.name) or _configured(port, host)
        for port in ports
    }
    first = options.number(options.parse(wanted.options).get("subnet_prefix"))
    unasked = [port.name for port in ports if asked[port.name] is None]
    # The option is for one fabric. A new one is preferred, since a change would break a live one's connections.
    if first and unasked and first not in (present[name] for name in unasked):
        asked[min(unasked, key=lambda name: bool(present[name]))] = first
    chosen = {port.name: asked[port.name] or present[port.name] for port in ports}

    taken = {*wanted.prefixes_in_use, *chosen.values()}
    free = (prefix for prefix in itertools.count(first or options.DEFAULT_PREFIX) if prefix not in taken)
    # A port that cannot see its fabric may join a live one later, so it gets no new prefix.
    likeliest = wanted.prefixes_in_use[0] if len(wanted.prefixes_in_use) == 1 else options.DEFAULT_PREFIX
    is_new = {port.name: port.has_link and neighbours.get(port.name, NEW_FABRIC) == NEW_FABRIC for port in ports}
    return {port.guid or "": chosen[port.name] or (next(free) if is_new[port.name] else likeliest) for port in ports}


def _asked(port: Port, wanted: Wanted) -> Optional[int]:
    name = name_of(port, wanted.requests)
    return next((prefix for match, prefix in reversed(wanted.prefixes) if matches(match, port, name)), None)


def _configured(port: Port, host: Host) -> Optional[int]:
    """What the opensm for this port was last told."""
    layout, facts = host.layout, host.facts
    flag = re.search(r"--subnet_prefix (\S+)", facts.files.get(layouts.prefix_drop_in(port.guid or ""), ""))
    if flag:
        return options.number(flag.group(1))
    candidates = [process.options or {} for process in facts.processes or () if process.guid == port.guid]
    if layout.instances != layouts.TEMPLATE_UNIT:
        files = (options.parse(text) for path, text in facts.files.items() if path.startswith(layout.options))
        candidates.extend(settings for settings in files if settings.get("guid") == port.guid)
    elif port.guid in binding.configured_guids(layout, facts):
        candidates.append(options.parse(facts.files.get(layout.options)))
    return options.prefix(candidates[0]) if candidates else None
