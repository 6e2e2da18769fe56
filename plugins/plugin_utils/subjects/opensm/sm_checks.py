"""Validates the SM hosts' variables across variables and hosts, before any host is contacted."""

from collections.abc import Iterator

from ....module_utils.base.secret import Secret
from ....module_utils.devices.selection import Match
from ....module_utils.subjects.opensm.options import number
from ...core.inventory import InvalidVariable, Inventory
from ...core.settings import Settings
from ...core.variable_types import suggestion
from .members import partitions_stated, sm_hosts
from .sm_options import plain_options
from .variables import SM_GROUP, OpensmSettings


def sm_hosts_are_enabled(inventory: Inventory) -> Iterator[InvalidVariable]:
    problem = (
        f"is false, but the host is in {SM_GROUP}, and could take over with partitions that no run updates; "
        "enable it, or first run linkup.rdma.retire on it while it is enabled, and take it out of the group"
    )
    for name in sm_hosts(inventory):
        if not inventory.hosts[name].enabled:
            yield InvalidVariable(name, "rdma_enabled", problem)


def options_agree(inventory: Inventory) -> Iterator[InvalidVariable]:
    names = sm_hosts(inventory)
    for name in names:
        settings = OpensmSettings.of(inventory.hosts[name])
        given = plain_options(settings.sm_options)
        if settings.sm_priority is not None and "sm_priority" in given:
            yield InvalidVariable(name, "rdma_sm_options", "sm_priority is also given as rdma_sm_priority; keep one")
        if "partition_config_file" in given and partitions_stated(inventory):
            problem = "partition_config_file would hide the file that Linkup writes from rdma_partitions; remove it"
            yield InvalidVariable(name, "rdma_sm_options", problem)
        if given.get("ignore_other_sm") == ["TRUE"] and len(names) > 1:
            problem = "ignore_other_sm would make each SM a master; remove it, or keep only one SM host"
            yield InvalidVariable(name, "rdma_sm_options", problem)
        for option, default, harm in (
            ("sm_key", "1", "each would be master"),
            ("allow_both_pkeys", "FALSE", "a takeover would change the keys"),
        ):
            if _value(settings, option, default) != _value(inventory.hosts[names[0]], option, default):
                problem = f"{option} differs from that of {names[0]}, so {harm}; set it for the group {SM_GROUP}"
                yield InvalidVariable(name, "rdma_sm_options", problem)


def _value(settings: Settings, option: str, default: str) -> int | str:
    [value] = OpensmSettings.of(settings).sm_options.get(option) or [default]
    text: str = value.reveal() if isinstance(value, Secret) else value
    return number(text) or text


def port_names_exist(inventory: Inventory) -> Iterator[InvalidVariable]:
    for host in sm_hosts(inventory):
        settings = OpensmSettings.of(inventory.hosts[host])
        matches = {f"rdma_sm_ports[{at}]": [match] for at, match in enumerate(settings.sm_ports)}
        matches |= {f"rdma_sm_subnet_prefixes[{at}]": each.ports for at, each in enumerate(settings.sm_subnet_prefixes)}
        for variable, listed in matches.items():
            for name in sorted({name for match in listed for name in match.name or ()} - settings.port_names):
                near = suggestion(name, settings.port_names)
                advice = f"did you mean {near}?" if near else "name ports there, or write a match, as {device: mlx5_0}"
                yield InvalidVariable(host, variable, f"no entry of rdma_ports is named {name}; {advice}")


def prefixes_agree(inventory: Inventory) -> Iterator[InvalidVariable]:
    """A name stands for the same fabric on every host. An address or a device need not."""
    first: dict[Match, tuple[str, int]] = {}
    for host in sm_hosts(inventory):
        for entry in OpensmSettings.of(inventory.hosts[host]).sm_subnet_prefixes:
            for match in (each.as_match() for each in entry.ports if each.name):
                other, prefix = first.setdefault(match, (host, entry.prefix))
                if prefix != entry.prefix:
                    problem = f"the ports with {match} have another prefix on {other}; set it for the group {SM_GROUP}"
                    yield InvalidVariable(host, "rdma_sm_subnet_prefixes", problem)


CHECKS = (sm_hosts_are_enabled, options_agree, port_names_exist, prefixes_agree)
