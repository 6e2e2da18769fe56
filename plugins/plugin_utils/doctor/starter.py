"""Describes a running cluster as an inventory. The planner checks each claim: provisioning must change nothing."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.base.finding import ERROR
from ...module_utils.network.interface import DATAGRAM
from ...module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ...module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...module_utils.subjects.probe.facts import PROBE_FACTS
from ..core.cluster import Cluster, Host
from ..core.plan import Plan
from ..core.text import name_some
from ..engine.planning import make_plan
from ..engine.unfixed import unfixed
from ..engine.validation import Validator
from ..registry import SUBJECTS
from ..subjects.card_settings.api import entries_describing
from ..subjects.opensm.api import OpensmSettings
from ..subjects.opensm.carrying import carried_from_host
from ..subjects.opensm.deployment import Deployment
from ..subjects.opensm.members import sm_hosts
from ..subjects.opensm.plan import STAGE as OPENSM_STAGE
from ..subjects.opensm.sm_options import key_options
from ..subjects.opensm.tenancy import untrusted_partitions
from ..subjects.opensm.variables import SM_GROUP
from ..subjects.roce.api import running_variables
from .starter_opensm import VaultReference, has_own_options, partition_variables, sm_variables, would_disturb
from .starter_ports import Variables, match_of, port_entries


@dataclass
class Starter:
    """`ports`, `networks` and `card_settings` are by host. `sms` has each running opensm's variables, and
    `shared` those of all.

    `groups` has each group's hosts: the user's own, and subnet_managers where Linkup is to manage them."""

    ports: dict[str, list[Variables]]
    groups: dict[str, list[str]]
    disabled: Collection[str] = ()
    networks: dict[str, Variables] = field(default_factory=dict)
    sms: dict[str, Variables] = field(default_factory=dict)
    card_settings: dict[str, list[Variables]] = field(default_factory=dict)
    shared: Variables = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def usual_card_settings(self) -> list[Variables]:
        """Those of most hosts. They are written once, for all."""
        counts = Counter(map(repr, self.card_settings.values()))
        return max(self.card_settings.values(), key=lambda entries: (counts[repr(entries)], not entries), default=[])

    def similar_hosts(self) -> dict[str, list[str]]:
        """The groups that hold rdma_ports: the user's own where they fit, or else a new one such as connectx_6_ib."""
        alike: dict[str, list[str]] = {}
        for name, entries in self.ports.items():
            alike.setdefault(repr(entries), []).append(name)
        # The name becomes that of a file in group_vars.
        usable = (name for name in self.groups if name != SM_GROUP and re.fullmatch(r"\w[\w.-]{0,200}", name))
        own = {frozenset(self.groups[name]): name for name in usable}
        groups: dict[str, list[str]] = {}
        for hosts in sorted(alike.values(), key=len, reverse=True):
            stem = _group_name(self.ports[hosts[0]])
            candidates = (stem if number == 1 else f"{stem}_{number}" for number in itertools.count(1))
            free = (name for name in candidates if not (name in groups or name in self.ports or name in self.groups))
            groups[own.get(frozenset(hosts)) or next(free)] = hosts
        return groups


def _group_name(entries: list[Variables]) -> str:
    if not entries:
        return "no_link"
    words = [word for entry in entries for word in (entry["match"].get("model"), entry.get("mode")) if word]
    return re.sub(r"\W", "_", "_".join(dict.fromkeys(words)).lower()) or "rdma"


def describe(cluster: Cluster) -> Starter:
    ports, inferred = port_entries(cluster)
    groups = {name: hosts for name, hosts in cluster.inventory.groups.items() if name not in ("all", "ungrouped")}
    starter = Starter(ports, groups, set(cluster.inventory.disabled))
    starter.networks = {name: _network_variables(host) for name, host in cluster.hosts.items()}
    starter.card_settings = {name: entries_describing(host) for name, host in cluster.hosts.items()}
    if inferred:
        starter.notes.append(
            f"Similar hosts use these ports, so they are wanted too: {name_some(inferred, 8)}. "
            "Take one out of rdma_ports if it is a spare."
        )
    ports_only = described_cluster(cluster, replace(starter, groups={}))
    plan = provision_plan(ports_only) if ports_only else Plan()
    # A port may have a mode now that it would not have after a reboot. To state it would cause a change.
    if not_stored := [name for name in starter.ports if plan.has_work("firmware", name) or name in plan.findings]:
        for entry in (entry for name in not_stored for entry in starter.ports[name]):
            entry.pop("mode", None)
        starter.notes.append(f"No port mode is stated for {name_some(not_stored)}: Linkup would have to store it.")
    running = [
        host for host in cluster.hosts.values() if OPENSM_FACTS.of(host.survey).processes and host.survey.system.family
    ]
    return _with_sms(cluster, starter, running) if running else starter


def described_cluster(cluster: Cluster, starter: Starter) -> Cluster | None:
    """The surveyed hosts under the new inventory, or None if that is not valid."""
    validator, directory = Validator(), cluster.inventory.directory

    def variables_of(name: str) -> Mapping[str, Any]:
        own = {**starter.networks.get(name, {}), **starter.sms.get(name, {})}
        own["rdma_card_settings"] = starter.card_settings.get(name)
        enabled = name not in starter.disabled
        return {**starter.shared, "rdma_ports": starter.ports.get(name), "rdma_enabled": enabled, **own}

    settings = {
        name: validator.settings(name, variables_of(name), _with_any_keys, directory)
        for name in cluster.inventory.hosts
    }
    inventory = replace(cluster.inventory, hosts=settings, groups={**starter.groups, "all": list(settings)})
    if validator.invalid or any(True for subject in SUBJECTS for check in subject.checks for _ in check(inventory)):
        return None
    hosts = {name: replace(host, settings=settings[name]) for name, host in cluster.hosts.items()}
    return Cluster(inventory, hosts, cluster.lost)


def provision_plan(described: Cluster) -> Plan:
    hosts = {name: _with_recorded_probe(host) for name, host in described.hosts.items()}
    plan = make_plan(replace(described, hosts=hosts, goal="provision", check_mode=True))
    if any(key_options(OpensmSettings.of(settings).sm_options) for settings in described.inventory.hosts.values()):
        # What the SMs need depends on keys that are not known here.
        plan.steps.pop(OPENSM_STAGE, None)
    return plan


def _with_recorded_probe(host: Host) -> Host:
    """Only a playbook's survey looks at the installed linkup-probe. Here it is taken to be the recorded one."""
    probe = host.survey.record.probe if host.survey.record else None
    facts = PROBE_FACTS.of(host.survey)._replace(digest=probe.sha256 if probe else None)
    return replace(host, survey=PROBE_FACTS.replaced(host.survey, facts))


def is_faulty(described: Cluster, plan: Plan) -> bool:
    """Whether an error would outlast provision. On a new fabric, to choose an SM is the admin's next step."""
    ports = (port for host in described.hosts.values() for port in host.survey.ports if port.is_infiniband)
    is_new = not (sm_hosts(described.inventory) or any(port.is_active for port in ports))
    left = unfixed(replace(described, goal="provision", check_mode=True), plan)
    codes = {finding.code for findings in left.values() for finding in findings if finding.severity == ERROR}
    return bool(described.lost or codes - ({"no-subnet-manager"} if is_new else set()))


def _with_any_keys(raw: Any) -> Any:
    if not isinstance(raw, dict):
        return raw
    return {name: 2 if isinstance(value, VaultReference) else value for name, value in raw.items()}


def _network_variables(host: Host) -> Variables:
    return {**_ipoib_variables(host), **running_variables(host, lambda port: match_of([port], host.survey.ports))}


def _ipoib_variables(host: Host) -> Variables:
    """Only the interfaces that Linkup set up. Anyone else's are left alone."""
    facts, ports, entries = IPOIB_FACTS.of(host.survey), host.survey.ports, []
    by_guid = {port.guid: port for port in (*(each.as_port() for each in host.recorded.missing), *ports)}
    has_choice = sum(port.is_infiniband for port in by_guid.values()) > 1
    for record in (record for record in facts.recorded if record.addresses):
        in_slot = (port for port in ports if facts.is_in_slot_of(record, port))
        port = by_guid.get(record.guid) or next(in_slot, None)
        entry = {
            "address": record.addresses,
            "pkey": record.pkey and f"{record.pkey:#06x}",
            "match": has_choice and port and match_of([port], ports),
            "mtu": record.mtu,
            "mode": record.mode != DATAGRAM and record.mode,
        }
        entries.append({key: value for key, value in entry.items() if value})
    return {"rdma_ipoib": entries, "rdma_ipoib_manager": facts.recorded[0].backend} if entries else {}


def _with_sms(cluster: Cluster, starter: Starter, running: list[Host]) -> Starter:
    """They are in the group if the user has one, or if Linkup set them up and would leave them as they are."""
    names, own_group = [host.name for host in running], starter.groups.get(SM_GROUP)
    starter.notes.extend(dict.fromkeys(filter(None, (carried_from_host(host).note for host in running))))
    managed = replace(
        starter,
        groups={**starter.groups, SM_GROUP: own_group or names},
        sms={host.name: sm_variables(host) for host in running},
        shared=partition_variables(cluster, running),
    )
    managed = _trusting_tenants(cluster, managed)
    described = described_cluster(cluster, managed)
    if own_group or (described and not would_disturb(described)):
        return managed
    # An undefined key would make the whole inventory invalid. Adoption asks for the keys of someone else's file.
    starter.sms = {host.name: sm_variables(host, with_keys=has_own_options(host)) for host in running}
    starter.notes.append(
        f"opensm runs on {name_some(names)}, with files that Linkup would rewrite, so there is no group {SM_GROUP}. "
        "Its options are written down. To hand it over, add that group and any keys, and see "
        "linkup partitions --import and rdma_sm_adopt."
    )
    return starter


def _trusting_tenants(cluster: Cluster, starter: Starter) -> Starter:
    described = described_cluster(cluster, starter)
    names = [name for _, those in untrusted_partitions(Deployment(described)) for name in those] if described else []
    if not names:
        return starter
    partitions = [
        {**each, "trusted": True} if each["name"] in names else each for each in starter.shared["rdma_partitions"]
    ]
    note = f"A subnet manager is in {name_some(names)}, and can reach all other tenants. That is marked as trusted."
    return replace(starter, shared={**starter.shared, "rdma_partitions": partitions}, notes=[*starter.notes, note])
