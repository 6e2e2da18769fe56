"""Tells check mode which IPoIB errors the plan would fix."""

from collections.abc import Iterator

from ....module_utils.network.interface import host_part
from ....module_utils.subjects.ipoib.api import IPOIB, IPOIB_FACTS
from ...core.cluster import Host
from ...core.forecast import Fix, Forecast

_BY_CONFIGURING = ("ipoib-not-configured", "ipoib-join-failed", "ipoib-mode-unsupported")


def fixes(forecast: Forecast) -> Iterator[Fix]:
    changing = [host for host in forecast.cluster.working() if forecast.plan.planned(host.name, IPOIB)]
    yield from (Fix(host.name, _BY_CONFIGURING) for host in changing)
    yield from (Fix(name, ("ipoib-missing",)) for name in forecast.coming_up)
    # The planner refuses an address that another host would keep.
    moving = {ip for host in changing for ip in _ips(host)}
    for host in forecast.cluster.hosts.values() if moving else ():
        if not moving.isdisjoint(_ips(host)):
            yield Fix(host.name, ("ipoib-address-duplicate",))


def _ips(host: Host) -> set[str]:
    return {host_part(address) for link in IPOIB_FACTS.of(host.survey).links for address in link.addresses or ()}
