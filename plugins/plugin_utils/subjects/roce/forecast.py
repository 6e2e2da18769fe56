"""Tells check mode which RoCE errors the plan would fix."""

from collections.abc import Iterator

from ....module_utils.subjects.roce.api import CONFIGURE_QOS, CONFIGURE_RAILS
from ...core.forecast import Fix, Forecast
from .desired import entries_with_ports, network_of


def fixes(forecast: Forecast) -> Iterator[Fix]:
    yield from (Fix(name, ("roce-missing",)) for name in forecast.coming_up)
    for host in forecast.cluster.working():
        if forecast.plan.planned(host.name, CONFIGURE_QOS):
            yield Fix(host.name, ("roce-qos-differs", "roce-pfc-without-tos"))
        if forecast.plan.planned(host.name, CONFIGURE_RAILS):
            ports = [port for _, port in entries_with_ports(host)]
            yield Fix(host.name, ("roce-not-configured", "roce-address-duplicate"))
            yield Fix(host.name, ("roce-gid-unusable",), on=[port.name for port in ports])
            # An interface that is up and has no carrier needs its cable.
            down = [port.name for port in ports if (link := network_of(host).parent_on(port.guid)) and not link.up]
            yield Fix(host.name, ("ethernet-link-down",), on=down)
