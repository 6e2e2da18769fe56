"""Joins a failed job's log with the live hosts that it names."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from ...module_utils.devices.logs import EXCERPTS
from ..sources.collected import Collected
from ..sources.prefixes import short_name


def with_live_hosts(
    saved: Iterable[Collected], addresses: Mapping[str, str], ask: Callable[[Collection[str]], Iterable[Collected]]
) -> Iterator[Collected]:
    """`addresses` has each enabled host of the inventory, with its ansible_host. No other host is contacted."""
    names = _names_in_inventory(addresses)
    in_log: dict[str, Collected] = {}
    for each in saved:
        if each.in_job and each.host in names:
            in_log[names[each.host]] = each
        else:
            yield each
    peers = {names[word] for each in in_log.values() for word in _words(each) if word in names}
    for live in ask({*in_log, *peers}) if in_log else ():
        logged = in_log.get(live.host)
        if logged and logged.evidence and live.evidence:
            live.evidence.outputs[EXCERPTS] = logged.evidence.outputs[EXCERPTS]
            yield live._replace(programs=logged.programs, in_job=True)
        elif logged:
            # What the log shows still counts, beside the reason why the host did not answer.
            yield logged._replace(host=live.host, failure=live.failure)
        else:
            yield live


def _names_in_inventory(addresses: Mapping[str, str]) -> dict[str, str]:
    """By each name that a log may have for a host. One that two hosts share is left out."""
    hosts: dict[str, set[str]] = {}
    for name, address in addresses.items():
        for alias in filter(None, (short_name(name), short_name(address))):
            hosts.setdefault(alias, set()).add(name)
    return {alias: min(names) for alias, names in hosts.items() if len(names) == 1}


def _words(collected: Collected) -> Iterator[str]:
    output = collected.evidence.output(EXCERPTS) if collected.evidence else None
    for word in output.stdout.replace("<", " ").replace("::ffff:", " ").split() if output else ():
        yield short_name(word.rstrip(","))
