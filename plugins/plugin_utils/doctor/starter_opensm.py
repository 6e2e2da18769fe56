"""Writes the variables of the subnet managers that run, and of their partitions."""

import contextlib
from collections.abc import Mapping, Sequence

from ...module_utils.base.finding import InvalidValue
from ...module_utils.subjects.opensm import adoption, codes, options
from ...module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...module_utils.subjects.opensm.wanted import is_ours
from ..core.cluster import Cluster, Host
from ..core.plan import Plan
from ..subjects.opensm.carrying import carried_from_host
from ..subjects.opensm.deployment import Deployment
from ..subjects.opensm.importing.convert import import_partitions
from ..subjects.opensm.masters import as_sm_host
from ..subjects.opensm.render import DEFAULT_OPTIONS
from ..subjects.opensm.work import find_work
from .starter_ports import Variables

_SET_BY_LINKUP = ("guid", "log_file", "partition_config_file", "sm_priority")


class VaultReference(str):
    """Stands for a key. It is the one kind of text in a starter inventory that is a template."""


def sm_variables(host: Host, with_keys: bool = True) -> Variables:
    """Linkup's own options as they are written, and of anyone else's those that differ from opensm's defaults."""
    carried, files = carried_from_host(host), [options.parse(text) for text in _option_files(host)]
    shared = {
        name: value for file in files[:1] for name, value in file.items() if all(f.get(name) == value for f in files)
    }
    chosen: Variables = {name: value for name, value in carried.options.items() if name not in carried.keys}
    if has_own_options(host):
        own = {name: value for name, value in shared.items() if [value] != DEFAULT_OPTIONS.get(name)}
        chosen = {name: chosen.get(name, value) for name, value in own.items() if name not in _SET_BY_LINKUP}
    chosen |= {name: VaultReference(carried.options[name]) for name in carried.keys if with_keys}
    priority = options.number(shared.get("sm_priority", ""))
    return {
        **({} if priority is None else {"rdma_sm_priority": priority}),
        **({"rdma_sm_options": chosen} if chosen else {}),
    }


def has_own_options(host: Host) -> bool:
    texts = _option_files(host)
    return bool(texts) and all(map(is_ours, texts))


def would_disturb(described: Cluster) -> bool:
    """Whether provision would refuse the SM hosts, or change what they serve.

    Their own options may be written anew: no key is known here, and a later release may add one option."""
    plan = Plan()
    works = find_work(described, plan, Deployment.of(described), set())
    return bool(plan.findings) or any(
        work.changes_partitions or work.difference.start or work.difference.stop or not has_own_options(work.host)
        for work in works
    )


def _option_files(host: Host) -> list[str]:
    facts = OPENSM_FACTS.of(host.survey)
    return [facts.files[path] for path in adoption.files_in_use(as_sm_host(host).layout, facts)]


def partition_variables(cluster: Cluster, running: Sequence[Host]) -> Variables:
    """Empty for an open fabric, and for someone else's file, which then stays in force."""
    texts = filter(
        is_ours, (OPENSM_FACTS.of(host.survey).files.get(as_sm_host(host).layout.partitions, "") for host in running)
    )
    with contextlib.suppress(InvalidValue, StopIteration):
        variables, warnings = import_partitions(next(texts))
        if not warnings.keys_differ and variables != {"rdma_default_partition": "full", "rdma_partitions": []}:
            names = {
                name: {port.guid: host.name_of(port) for port in host.survey.ports if port.is_infiniband and port.guid}
                for name, host in cluster.hosts.items()
            }
            return {**variables, "rdma_partitions": [_by_host(each, names) for each in variables["rdma_partitions"]]}
    return {}


def _by_host(partition: Variables, names: Mapping[str, Mapping[str, str | None]]) -> Variables:
    """Hosts take the place of their GUIDs: with all their ports, or with those of the names that the members have."""
    kinds = [kind for kind in codes.KINDS if kind in partition]
    listed = {member for kind in kinds for member in partition[kind]}
    used = {name for ports in names.values() for guid, name in ports.items() if name and guid in listed}

    def with_hosts(port_names: list[str]) -> Variables:
        guids_of = {
            host: {guid for guid, name in ports.items() if not port_names or name in port_names}
            for host, ports in names.items()
        }
        result = {
            **partition,
            **({"ports": port_names if len(port_names) > 1 else port_names[0]} if port_names else {}),
        }
        for kind in kinds:
            members = set(partition[kind])
            hosts = [host for host, guids in guids_of.items() if guids and guids <= members]
            result[kind] = [*hosts, *sorted(members.difference(*map(guids_of.__getitem__, hosts)))]
        return result

    choices = [[]] if listed & {codes.ALL, codes.ALL_CAS} else [[], sorted(used)]
    return min(map(with_hosts, choices), key=lambda each: sum(len(listed.intersection(each[kind])) for kind in kinds))
