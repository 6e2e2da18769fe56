"""Tells check mode which links may come up once the planned work is done."""

from collections.abc import Iterator

from ...core.forecast import Fix, Forecast


def fixes(forecast: Forecast) -> Iterator[Fix]:
    """With no link in the whole cluster, a cable may lead straight to another host that is yet to come up."""
    hosts = forecast.cluster.hosts
    if any(port.has_link for host in hosts.values() for port in host.survey.ports):
        return
    for name in hosts:
        if len(forecast.coming_up) > (name in forecast.coming_up):
            yield Fix(name, ("link-polling", "ethernet-link-down"))
