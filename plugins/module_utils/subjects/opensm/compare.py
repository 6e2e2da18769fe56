"""Compares an SM host with its desired state, for the plan, check mode and the real run alike."""

import hashlib
import re
from typing import Dict, List, Mapping, NamedTuple, Optional

from ...base.files import FileChange
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.operations import WRITE, Change
from ...devices.ports import Port
from ...devices.system import EL
from . import adoption, binding, builds, guards, layouts, options, prefixes, rules_file, stored
from .api import BACK_UP, CHANGE_PARTITION, ENABLE, INSTALL, RELOAD, RESTART, RESTRICT, START, STOP
from .facts import Facts, Process, is_silent
from .host import Host
from .wanted import Wanted, is_ours, option_files, prefix_drop_ins, unit_files

# What /etc/sysconfig/opensm can say that replacing it would lose. GUIDS also sets each fabric's subnet prefix.
_LAUNCHER_SETTING = re.compile(r"^[ \t]*(GUIDS|PRIORITY|OPTIONS)=[\"']?[^\"'\s]", re.MULTILINE)

_RECORDS = {
    layouts.KNOWN_GUIDS: Change(WRITE, layouts.KNOWN_GUIDS, f"write {layouts.KNOWN_GUIDS}"),
    layouts.DEPLOYED_PARTITIONS: Change(
        BACK_UP, layouts.DEPLOYED_PARTITIONS, "keep a copy of partitions.conf, to detect edits"
    ),
}


class Difference(NamedTuple):
    """The work on one SM host.

    opensm must run on `ports`. `refresh` is what the running instances need: RELOAD, RESTART or None.
    `records` are Linkup's own files, which opensm never reads.
    """

    layout: layouts.Layout
    ports: List[Port]
    packages: List[str]
    files: List[FileChange]
    partition_changes: List[str]
    start: List[Port]
    stop: List[Process]
    refresh: Optional[str]
    enable: bool
    prefixes: Dict[str, int]
    records: List[FileChange]
    close_cache: bool

    @property
    def running(self) -> List[Port]:
        return [port for port in self.ports if port not in self.start]

    @property
    def contenders(self) -> List[Port]:
        """The ports on which opensm may become master: by starting, or by reading a new priority."""
        return self.ports if self.refresh else self.start

    def package_changes(self) -> List[Change]:
        names = ", ".join(self.packages)
        return [Change(INSTALL, names, f"install {names}")] if names else []

    def service_changes(self) -> List[Change]:
        unit = self.layout.unit
        return [
            *(Change(STOP, each.guid or "", f"stop opensm on {each.guid or 'its default port'}") for each in self.stop),
            *(
                Change(self.refresh, port.name, f"{self.refresh} opensm on {port.name}")
                for port in self.running
                if self.refresh
            ),
            *(Change(START, port.name, f"start opensm on {port.name} ({port.guid})") for port in self.start),
            *([Change(ENABLE, unit, f"start {unit} at boot")] if self.enable else []),
        ]

    def effects(self) -> List[Change]:
        """All changes but those to packages and to opensm's files."""
        service = self.service_changes()
        # The copy of partitions.conf is listed only when nothing else changes.
        records = (each for each in self.records if each.path == layouts.KNOWN_GUIDS or not (self.files or service))
        return [
            *(_RECORDS[each.path] for each in records),
            *([Change(RESTRICT, layouts.CACHE, f"let only root read {layouts.CACHE}")] if self.close_cache else []),
            *(Change(CHANGE_PARTITION, self.layout.partitions, text) for text in self.partition_changes),
            *service,
        ]

    def changes(self) -> List[Change]:
        return [*self.package_changes(), *(change.as_change() for change in self.files), *self.effects()]


def compare(
    host: Host,
    wanted: Wanted,
    fabrics: Optional[Mapping[str, str]] = None,
    neighbours: Optional[Mapping[str, Optional[int]]] = None,
) -> Difference:
    """Finds the work to do, or raises Refusal.

    `fabrics` gives the same name to ports that share a fabric. `neighbours` is as in `prefixes.choose`.
    """
    host.require_known_layout()
    layout, facts = host.layout, host.facts
    candidates = wanted.candidates(host.adapters)
    if not candidates:
        raise Refusal(binding.no_port(host.adapters))
    stray = guards.stray_process(host)
    if stray:
        raise Refusal(stray)
    ports = binding.choose(candidates, layout, facts, fabrics or binding.surveyed_fabrics(candidates, facts))
    guids = [port.guid or "" for port in ports]
    subnets = prefixes.choose(ports, host, wanted, neighbours or {})

    partitions = _partitions_change(layout, facts, wanted)
    settings = _option_changes(layout, facts, wanted, subnets)
    stale = dict.fromkeys(filter(layouts.is_prefix_drop_in, facts.files))
    drop_ins = _changes(facts, {**stale, **prefix_drop_ins(layout, subnets)})
    units = _changes(facts, unit_files(layout, guids))
    if any(_LAUNCHER_SETTING.search(change.before or "") for change in units):
        guards.require_adoption(layout.settings or "", wanted, "carry its settings over to the rdma_sm_ variables")
    if settings or units:
        adoption.require_nothing_lost(layout, facts, wanted, list(subnets.values()))
    stored.refuse_newer(layouts.KNOWN_GUIDS, facts.files.get(layouts.KNOWN_GUIDS))
    records = {layouts.KNOWN_GUIDS: wanted.known_guids} if wanted.known_guids else {}
    if partitions or facts.files.get(layout.partitions) == wanted.partitions:
        records[layouts.DEPLOYED_PARTITIONS] = wanted.partitions

    needs = {_option_need(change, facts, wanted) for change in settings}
    if wanted.reload:
        needs.add(RELOAD)
    if layouts.UNFINISHED in facts.files:
        needs.add(RELOAD if facts.files[layouts.UNFINISHED].strip() == RELOAD else RESTART)
    partition_changes = []
    if partitions:
        before, after = rules_file.parse_if_ours(partitions[0].before), rules_file.parse(wanted.partitions)
        partition_changes = rules_file.describe(before, after)
        needs.add(RELOAD if rules_file.reload_suffices(before, after) else RESTART)

    bound = {process.guid for process in facts.processes or ()}
    start = [port for port in ports if port.guid not in bound]
    stop = [process for process in facts.processes or () if process.guid not in guids]
    restarted = {layouts.prefix_drop_in(port.guid or "") for port in ports if port not in start}
    if any(change.path in restarted for change in drop_ins):
        needs.add(RESTART)
    silent = any(is_silent(facts.local, port) for port in ports if port not in start)
    has_m_key = bool(options.number(wanted.settings.get("m_key")))
    if silent and not options.hides_from_queries(wanted.settings, facts.vendor_unit and has_m_key):
        needs.add(RESTART)
    if layout.instances != layouts.TEMPLATE_UNIT and (start or stop or units):
        needs.add(RESTART)
    difference = Difference(
        layout=layout,
        ports=ports,
        packages=_packages(host),
        # opensm never runs without its partitions, so they come first.
        files=[*partitions, *settings, *units, *drop_ins],
        partition_changes=partition_changes,
        start=start,
        stop=stop,
        refresh=next((need for need in (RESTART, RELOAD) if need in needs), None),
        enable=layout.unit not in facts.enabled or any(change.path == layouts.BOOT_DROP_IN for change in units),
        prefixes=subnets,
        records=_changes(facts, records),
        close_cache=any(map(options.number, options.parse(wanted.secrets.reveal()).values()))
        and not facts.cache_is_private,
    )
    builds.require_capable(facts, wanted, start)
    guards.require_no_keys_lost(host, wanted, difference.contenders)
    return difference


def _packages(host: Host) -> List[str]:
    names = {
        "opensm": "opensm",
        "sminfo": "infiniband-diags",
        "pgrep": "procps-ng" if host.system.family == EL else "procps",
    }
    lacking = [package for program, package in names.items() if program not in host.facts.programs]
    if host.system.vendor_stack and {"opensm", "infiniband-diags"} & set(lacking):
        raise Refusal(
            Finding(
                "package-install-failed",
                WHOLE_HOST,
                f"the host has MLNX_OFED or DOCA without {', '.join(lacking)}, and Linkup does not mix two stacks",
                "the vendor's opensm and infiniband-diags",
                "install them with the vendor's installer, and run again",
            )
        )
    return lacking


def _changes(facts: Facts, texts: Mapping[str, Optional[str]]) -> List[FileChange]:
    changes = (FileChange(path, facts.files.get(path), text) for path, text in texts.items())
    return [change for change in changes if change.before != change.after]


def _partitions_change(layout: layouts.Layout, facts: Facts, wanted: Wanted) -> List[FileChange]:
    present = facts.files.get(layout.partitions)
    if present is not None and not is_ours(present):
        if not wanted.partitions_stated:
            return []
        guards.require_adoption(layout.partitions, wanted, f"linkup partitions --import {layout.partitions}")
    elif not wanted.partitions_stated and rules_file.parse_if_ours(present) != rules_file.OPEN_FABRIC:
        raise Refusal(guards.would_open(f"{layout.partitions} has partitions"))
    return _changes(facts, {layout.partitions: wanted.partitions})


def _option_changes(
    layout: layouts.Layout, facts: Facts, wanted: Wanted, subnets: Mapping[str, int]
) -> List[FileChange]:
    texts: Dict[str, Optional[str]] = dict(option_files(layout, wanted, subnets))
    in_use = options.parse(wanted.options).get("partition_config_file", layout.partitions)
    if layout.instances != layouts.TEMPLATE_UNIT:
        for path, text in facts.files.items():
            # The launcher would start an instance for any numbered file, and ignores the plain one beside them.
            launched = layout.instances == layouts.NUMBERED_FILES and path.startswith(f"{layout.options}.")
            if launched or (path.startswith(layout.options) and is_ours(text)):
                texts.setdefault(path, None)
    changes = []
    for path, after in texts.items():
        before = facts.files.get(path)
        if before == options.without_secrets(after) and _digest_fits(path, after or "", facts):
            continue
        settings = options.parse(before)
        if before is not None and not is_ours(before):
            guards.require_adoption(
                path, wanted, f"put its options in rdma_sm_options (linkup partitions --import {path})"
            )
        elsewhere = settings.get("partition_config_file", in_use)
        if elsewhere != in_use and not wanted.partitions_stated:
            raise Refusal(guards.would_open(f"opensm takes its partitions from {elsewhere}"))
        changes.append(FileChange(path, before, after))
    return changes


def _digest_fits(path: str, text: str, facts: Facts) -> bool:
    """Compares a file by its digest, if the survey has one. The surveyed text lacks the secret keys."""
    digest = hashlib.sha256(text.encode()).hexdigest()
    return facts.digests.get(path, digest) == digest


def _option_need(change: FileChange, facts: Facts, wanted: Wanted) -> str:
    before, after = options.parse(change.before), options.parse(options.without_secrets(change.after))
    same_secrets = _digest_fits(change.path, (change.before or "") + wanted.secrets.reveal(), facts)
    return RELOAD if same_secrets and options.reload_suffices(before, after) else RESTART
