"""Tells check mode which errors the planned work on opensm would fix. Work on one fabric fixes nothing on another."""

from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils.base.finding import WHOLE_HOST
from ....module_utils.devices.ports import Port
from ....module_utils.subjects.opensm.api import OPENSM_FACTS, RESTART, START
from ...core.cluster import Host
from ...core.forecast import Fix, Forecast
from .masters import instances, master_of
from .members import sm_hosts
from .plan import STAGE
from .sm_options import plain_options
from .variables import OpensmSettings

NO_SM = {"no-subnet-manager"}
BY_START = {"port-not-activated", "sm-bind-failed", "sm-wrong-port", "sm-two-masters"}
BY_NEW_KEYS = {"pkey-missing", "pkey-unexpected", "partition-not-enforced", "ipoib-join-failed"}
BY_OWN_FILES = {"partitions-rejected", "partitions-edited", "sm-prefix-differs"}


class _Instance(NamedTuple):
    """An opensm that the plan changes. `starts` includes a restart."""

    host: Host
    port: Port
    starts: bool


def fixes(forecast: Forecast) -> Iterator[Fix]:
    cluster, steps = forecast.cluster, forecast.plan.steps.get(STAGE, {})
    changed = []
    for name, own in steps.items():
        host = cluster.hosts[name]
        started = {change.target for step in own for change in step.changes if change.action in (START, RESTART)}
        ports = started | {port.name for port, _ in instances(host)}
        changed += [_Instance(host, port, port.name in started) for port in host.survey.ports if port.name in ports]
        yield Fix(name, BY_OWN_FILES)
        if started:
            yield Fix(name, NO_SM | BY_START, {WHOLE_HOST})
        if _gets_another_engine(host):
            yield Fix(name, {"routing-fallback"})
    # Such a host's work is planned once its port is up, and until then its fabric is unknown.
    comes_later = cluster.goal == "provision" and not forecast.coming_up.isdisjoint(sm_hosts(cluster.inventory))
    for host in cluster.hosts.values() if changed or comes_later else ():
        yield Fix(host.name, {"sm-partitions-differ"})
        if comes_later:
            yield Fix(host.name, NO_SM | BY_START | BY_NEW_KEYS)
        for port in host.survey.ports:
            yield from _on_port(host, port, [each for each in changed if _may_serve(each, host, port)])


def _on_port(host: Host, port: Port, serving: list[_Instance]) -> Iterator[Fix]:
    if serving:
        yield Fix(host.name, BY_NEW_KEYS, {port.name, WHOLE_HOST})
    starting = [each for each in serving if each.starts]
    if starting:
        yield Fix(host.name, BY_START, {port.name})
    # A port that has no SM is not on a fabric whose master answers.
    if any(not master_of(each.host, each.port) for each in starting):
        yield Fix(host.name, NO_SM, {port.name})


def _may_serve(instance: _Instance, host: Host, port: Port) -> bool:
    """Whether the port may be on this opensm's fabric. False only if the surveys or the inventory show otherwise."""
    if host is instance.host and port == instance.port:
        return True
    if not instance.port.has_link:
        return False
    master, own_master = master_of(host, port), master_of(instance.host, instance.port)
    if master and (own_master or not instance.port.is_active):
        return master == own_master
    prefix = OPENSM_FACTS.of(host.survey).prefixes.get(port.name)
    own_prefix = OPENSM_FACTS.of(instance.host.survey).prefixes.get(instance.port.name)
    if prefix and own_prefix and prefix != own_prefix:
        return False
    # Ports of one name share a fabric, so the SM host's port of that name is the one that counts.
    name = host.name_of(port)
    return name not in instance.host.settings.port_names or name == instance.host.name_of(instance.port)


def _gets_another_engine(host: Host) -> bool:
    """Whether the routing engine changes. A restart alone does not make the fabric fit it."""
    wanted = " ".join(plain_options(OpensmSettings.of(host.settings).sm_options).get("routing_engine", ()))
    return all((process.options or {}).get("routing_engine") != wanted for _, process in instances(host))
