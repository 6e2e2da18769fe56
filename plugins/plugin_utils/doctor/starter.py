"""Describes a running rack as an inventory. The planner checks each claim: provisioning must change nothing."""

import contextlib
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.files import MANAGED
from ...module_utils.finding import InvalidValue
from ...module_utils.identifiers import LINK_LAYERS
from ...module_utils.ipoib.request import DATAGRAM
from ...module_utils.opensm import options
from ...module_utils.survey.ports import Port
from ..fabric.importing.convert import import_partitions
from ..fabric.render import DEFAULT_OPTIONS
from ..fabric.variables import MANAGERS
from ..inventory.model import Inventory
from ..inventory.validation import Validator
from ..plan import Plan
from ..rack import Host, Rack
from ..subjects import SUBJECTS, make_plan
from ..text import name_some

Variables = dict[str, Any]
_SET_BY_LINKUP = ("guid", "log_file", "partition_config_file")
_MODES = {layer: mode for mode, layer in LINK_LAYERS.items()}


@dataclass
class Starter:
    """`ports` and `ipoib` are by host, `managers` has each manager's own variables, and `shared` those of all."""

    ports: dict[str, list[Variables]] = field(default_factory=dict)
    ipoib: dict[str, Variables] = field(default_factory=dict)
    managers: dict[str, Variables] = field(default_factory=dict)
    shared: Variables = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    plan: Plan = field(default_factory=Plan)

    def like_hosts(self) -> dict[str, list[str]]:
        """The largest group gets the plainest name, such as connectx_6_ib."""
        alike: dict[str, list[str]] = {}
        for name, entries in self.ports.items():
            alike.setdefault(repr(entries), []).append(name)
        groups: dict[str, list[str]] = {}
        for hosts in sorted(alike.values(), key=len, reverse=True):
            stem = _group_name(self.ports[hosts[0]])
            candidates = (stem if number == 1 else f"{stem}_{number}" for number in itertools.count(1))
            groups[next(name for name in candidates if name not in groups and name not in self.ports)] = hosts
        return groups


def _group_name(entries: list[Variables]) -> str:
    if not entries:
        return "no_link"
    words = [word for entry in entries for word in (entry["match"].get("model"), entry.get("mode")) if word]
    return re.sub(r"\W", "_", "_".join(dict.fromkeys(words)).lower()) or "rdma"


def describe(rack: Rack) -> Starter:
    starter = Starter({name: _port_entries(host) for name, host in rack.hosts.items()})
    starter.ipoib = {name: _ipoib_variables(host) for name, host in rack.hosts.items()}
    plan = _plan(rack, starter) or Plan()
    # A port may have a mode now that it would not have after a reboot. To state it would cause a change.
    if unsettled := [name for name in starter.ports if plan.has_work("firmware", name) or name in plan.findings]:
        for entry in (entry for name in unsettled for entry in starter.ports[name]):
            entry.pop("mode", None)
        starter.notes.append(f"No port mode is stated for {name_some(unsettled)}: Linkup would have to store it.")

    if running := [host for host in rack.hosts.values() if host.survey.opensm.processes]:
        starter = _with_managers(rack, starter, running) or starter
        if not starter.managers:
            starter.notes.append(
                f"opensm runs on {name_some([host.name for host in running])}, with files that Linkup would rewrite, "
                f"so there is no group {MANAGERS}. To hand it over, see linkup partitions --import and rdma_sm_adopt."
            )
    starter.plan = _plan(rack, starter) or Plan()
    return starter


def _port_entries(host: Host) -> list[Variables]:
    """One entry for each model and connector, where all such ports are alike; otherwise one for each port."""
    kinds: dict[tuple[str | None, int], list[Port]] = {}
    for port in host.survey.ports:
        kinds.setdefault((port.model, port.connector), []).append(port)
    entries = []
    for (model, connector), ports in kinds.items():
        linked = [port for port in ports if port.has_link]
        if model and linked and all(port.has_link and _demands(port) == _demands(linked[0]) for port in ports):
            entries.append({"match": {"model": model, "port": connector}, **_demands(linked[0])})
            continue
        for port in linked:
            place = {"pci": port.pci} if port.pci else {"device": port.device}
            named = {"model": model} if model else {}
            entries.append({"match": {**named, **place, "port": port.port}, **_demands(port)})
    return entries


def _demands(port: Port) -> Variables:
    rate = port.rate_gbps if port.is_active else None
    demands = {
        "mode": _MODES.get(port.link_layer or "") if port.model and not port.virtual else None,
        "min_rate": int(rate) if rate and rate.is_integer() else rate,
    }
    return {key: value for key, value in demands.items() if value}


def _ipoib_variables(host: Host) -> Variables:
    """Only the interfaces that Linkup set up, which it would remove if the inventory lacked them."""
    facts, entries = host.survey.ipoib, []
    has_choice = sum(port.is_infiniband for port in host.survey.ports) > 1
    for record in (record for record in facts.recorded if record.addresses):
        entry = {
            "address": record.addresses,
            "pkey": record.pkey and f"{record.pkey:#06x}",
            "match": has_choice and {"guid": (facts.holder_of(record) or record).guid},
            "mtu": record.mtu,
            "mode": record.mode != DATAGRAM and record.mode,
        }
        entries.append({key: value for key, value in entry.items() if value})
    return {"rdma_ipoib": entries, "rdma_ipoib_manager": facts.recorded[0].manager} if entries else {}


def _with_managers(rack: Rack, starter: Starter, running: list[Host]) -> Starter | None:
    """Only if Linkup would write the very files that they have."""
    managers: dict[str, Variables] = {}
    shared: Variables = {}
    for host in running:
        files = {path: text for path, text in host.survey.opensm.files.items() if text.startswith(MANAGED)}
        written = next((text for path, text in host.survey.opensm.files.items() if "/opensm.conf" in path), None)
        given = {key: value for key, value in options.parse(written).items() if key not in _SET_BY_LINKUP}
        own = {key: value for key, value in given.items() if [value] != DEFAULT_OPTIONS.get(key)}
        managers[host.name] = {"rdma_sm_priority": options.number(own.pop("sm_priority", "0"))}
        if own:
            managers[host.name]["rdma_sm_options"] = own
        for text in (text for path, text in files.items() if path.endswith("/partitions.conf")):
            with contextlib.suppress(InvalidValue):
                shared = _by_host(import_partitions(text)[0], rack)
    candidate = replace(starter, managers=managers, shared=shared)
    plan = _plan(rack, candidate)
    if plan is None or plan.steps.get("opensm") or any(name in plan.findings for name in managers):
        return None
    return candidate


def _by_host(variables: Variables, rack: Rack) -> Variables:
    """A host's name takes the place of its GUIDs, where all of them are members."""
    if variables == {"rdma_default_partition": "full", "rdma_partitions": []}:
        return {}
    guids_of = {
        name: {port.guid for port in host.survey.ports if port.is_infiniband and port.guid}
        for name, host in rack.hosts.items()
    }
    for partition in variables["rdma_partitions"]:
        for kind in partition.keys() & {"full", "limited", "both"}:
            members = set(partition[kind])
            hosts = [name for name, guids in guids_of.items() if guids and guids <= members]
            partition[kind] = [*hosts, *sorted(members.difference(*map(guids_of.__getitem__, hosts)))]
    return variables


def _plan(rack: Rack, starter: Starter) -> Plan | None:
    """What provision would do with this inventory, or None if the inventory is not valid."""
    validator, folder = Validator(), rack.inventory.folder

    def variables_of(name: str) -> Mapping[str, Any]:
        own = {**starter.ipoib.get(name, {}), **starter.managers.get(name, {})}
        return {**starter.shared, "rdma_ports": starter.ports.get(name), **own}

    settings = {
        name: validator.settings(name, variables_of(name), lambda raw: raw, folder) for name in rack.inventory.hosts
    }
    inventory = Inventory(settings, {"all": list(settings), MANAGERS: list(starter.managers)}, folder)
    if validator.mistakes or any(True for subject in SUBJECTS for check in subject.checks for _ in check(inventory)):
        return None
    hosts = {name: replace(host, settings=settings[name]) for name, host in rack.hosts.items()}
    return make_plan(Rack(inventory, hosts, rack.lost, "provision", check_mode=True))
