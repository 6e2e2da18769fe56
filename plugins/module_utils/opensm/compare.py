"""What differs between a manager and what is wanted of it. The plan, check mode and the real run all ask here."""

import hashlib
import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence

from ..files import FileChange
from ..finding import WHOLE_HOST, Finding, Refusal
from ..packages import require_supported
from ..survey.adapters import Adapters
from ..survey.ports import Port
from ..survey.system import EL, System
from . import binding, layouts, options, rules_file
from .evidence import Facts, Process
from .wanted import Wanted, is_ours, option_files, unit_files

RELOAD = "reload"
RESTART = "restart"

# What /etc/sysconfig/opensm can say that replacing it would lose. GUIDS also sets each fabric's subnet prefix.
_LAUNCHER_SETTING = re.compile(r"^[ \t]*(GUIDS|PRIORITY|OPTIONS)=[\"']?[^\"'\s]", re.MULTILINE)


class Host(NamedTuple):
    system: System
    adapters: Adapters
    facts: Facts

    @property
    def layout(self) -> layouts.Layout:
        return layouts.VENDOR if self.facts.vendor_unit else layouts.DISTRIBUTIONS[require_supported(self.system)]


class Difference(NamedTuple):
    """opensm belongs on `ports`. `refresh` is what those of them that already run need: RELOAD, RESTART or None."""

    layout: layouts.Layout
    ports: List[Port]
    packages: List[str]
    files: List[FileChange]
    partition_changes: List[str]
    start: List[Port]
    stop: List[Process]
    refresh: Optional[str]
    enable: bool

    @property
    def running(self) -> List[Port]:
        return [port for port in self.ports if port not in self.start]

    @property
    def contenders(self) -> List[Port]:
        """Where opensm may come to rule: a standby that takes up a new priority does so as surely as a new one."""
        return self.ports if self.refresh else self.start

    def service_changes(self) -> List[str]:
        return [
            *(f"stop opensm on {process.guid or 'the port that it chose'}" for process in self.stop),
            *(f"{self.refresh} opensm on {port.name}" for port in self.running if self.refresh),
            *(f"start opensm on {port.name} ({port.guid})" for port in self.start),
            *([f"start {self.layout.unit} at boot"] if self.enable else []),
        ]

    def describe(self) -> List[str]:
        return [
            *([f"install {', '.join(self.packages)}"] if self.packages else []),
            *(f"{'remove' if change.after is None else 'write'} {change.path}" for change in self.files),
            *self.partition_changes,
            *self.service_changes(),
        ]


def compare(host: Host, wanted: Wanted, fabrics: Optional[Mapping[str, str]] = None) -> Difference:
    """`fabrics` gives the same name to ports that are known to share a fabric. Raises Refusal."""
    layout, facts = host.layout, host.facts
    candidates = binding.candidates(host.adapters, wanted.ports)
    if not candidates:
        raise Refusal(binding.no_port(host.adapters.ports))
    stray = stray_process(host)
    if stray:
        raise Refusal(stray)
    ports = binding.choose(candidates, layout, facts, fabrics or binding.surveyed_fabrics(candidates, facts))
    guids = [port.guid or "" for port in ports]

    partitions = _partitions_change(layout, facts, wanted)
    settings = _option_changes(layout, facts, wanted, guids)
    units = _changes(facts, unit_files(layout, guids))
    if any(_LAUNCHER_SETTING.search(change.before or "") for change in units):
        _require_adoption(layout.settings or "", wanted, "carry its settings over to the rdma_sm_ variables")
    memory = _changes(facts, {layouts.KNOWN_GUIDS: wanted.known_guids} if wanted.known_guids else {})

    needs = {facts.files.get(layouts.UNFINISHED, "").strip(), RELOAD if wanted.reload else None}
    needs.update(_option_need(change, facts, wanted) for change in settings)
    lines = []
    if partitions:
        before, after = rules_file.parse_if_ours(partitions[0].before), rules_file.parse(wanted.partitions)
        lines = rules_file.describe(before, after)
        needs.add(RELOAD if rules_file.reload_suffices(before, after) else RESTART)

    bound = {process.guid for process in facts.processes or ()}
    start = [port for port in ports if port.guid not in bound]
    stop = [process for process in facts.processes or () if process.guid not in guids]
    silent = any(facts.local.get(port.name, True) is None for port in ports if port not in start)
    if silent and not options.hides_from_queries(options.parse(wanted.options)):
        needs.add(RESTART)
    if layout.instances != layouts.TEMPLATE_UNIT and (start or stop or units):
        needs.add(RESTART)
    difference = Difference(
        layout=layout,
        ports=ports,
        packages=_packages(host),
        # opensm never runs without its partitions, so they come first.
        files=[*partitions, *settings, *units, *memory],
        partition_changes=lines,
        start=start,
        stop=stop,
        refresh=next((need for need in (RESTART, RELOAD) if need in needs), None),
        enable=layout.unit not in facts.enabled or any(change.path == layouts.BOOT_DROP_IN for change in units),
    )
    for port in difference.contenders if not wanted.partitions_stated and runs_open(host, wanted) else ():
        if holds_partitions(port):
            raise Refusal(would_open(f"{port.name} holds the keys {' '.join(port.pkeys or ())}"))
    return difference


def stray_process(host: Host) -> Optional[Finding]:
    """An opensm that the packaged units did not start."""
    processes, units = host.facts.processes, host.facts.active_units
    if not processes or units is None:
        return None
    strays = [] if units else processes
    if host.layout.instances == layouts.TEMPLATE_UNIT:
        guids = [process.guid for process in processes]
        strays = [
            process
            for process in processes
            if layouts.instance_unit(process.guid or "") not in units or guids.count(process.guid) > 1
        ]
    if not strays:
        return None
    pids = " ".join(str(process.pid) for process in strays)
    return Finding(
        "sm-already-running",
        WHOLE_HOST,
        f"an opensm runs that {host.layout.unit} did not start (process {pids})",
        "only the packaged service",
        f"find what starts it (systemctl status {pids}), stop that, and run again",
    )


def is_in_service(host: Host) -> bool:
    """Linkup set opensm up here, and it runs or would at boot."""
    ours = any(is_ours(text) for path, text in host.facts.files.items() if "/opensm.conf" in path)
    return ours and bool(host.facts.processes or host.layout.unit in host.facts.enabled)


def runs_open(host: Host, wanted: Wanted) -> bool:
    """With nothing said of partitions, whether this manager gets the open fabric for want of a file of its own."""
    elsewhere = "partition_config_file" in options.parse(wanted.options)
    return (
        not elsewhere
        and rules_file.parse_if_ours(host.facts.files.get(host.layout.partitions)) == rules_file.OPEN_FABRIC
    )


def holds_partitions(port: Port) -> bool:
    """An ACTIVE port keeps the keys of its last manager, also when that is dead."""
    return port.is_active and not port.virtual and port.pkeys not in (None, [], ["0xffff"])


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
        _require_adoption(layout.partitions, wanted, f"linkup partitions --import {layout.partitions}")
    elif not wanted.partitions_stated and rules_file.parse_if_ours(present) != rules_file.OPEN_FABRIC:
        raise Refusal(would_open(f"{layout.partitions} has partitions"))
    return _changes(facts, {layout.partitions: wanted.partitions})


def _option_changes(layout: layouts.Layout, facts: Facts, wanted: Wanted, guids: Sequence[str]) -> List[FileChange]:
    texts: Dict[str, Optional[str]] = dict(option_files(layout, wanted, guids))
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
        if before == options.without_secrets(after) and _may_be(path, after or "", facts):
            continue
        settings = options.parse(before)
        if before is not None and not is_ours(before):
            _require_adoption(path, wanted, "copy the options that you need to rdma_sm_options")
        elsewhere = settings.get("partition_config_file", in_use)
        if elsewhere != in_use and not wanted.partitions_stated:
            raise Refusal(would_open(f"opensm takes its partitions from {elsewhere}"))
        changes.append(FileChange(path, before, after))
    return changes


def _may_be(path: str, text: str, facts: Facts) -> bool:
    """A survey leaves the secret keys out, so only the digest shows that one differs."""
    digest = hashlib.sha256(text.encode()).hexdigest()
    return facts.digests.get(path, digest) == digest


def _option_need(change: FileChange, facts: Facts, wanted: Wanted) -> str:
    before, after = options.parse(change.before), options.parse(options.without_secrets(change.after))
    same_secrets = _may_be(change.path, (change.before or "") + wanted.secrets, facts)
    return RELOAD if same_secrets and options.reload_suffices(before, after) else RESTART


def _require_adoption(path: str, wanted: Wanted, first: str) -> None:
    if not wanted.adopt:
        fix = f"{first}, then set rdma_sm_adopt: true; Linkup keeps a copy of the file"
        raise Refusal(
            Finding("sm-file-foreign", WHOLE_HOST, f"Linkup did not write {path}", "leave to replace it", fix)
        )


def would_open(seen: str) -> Finding:
    return Finding(
        "partitions-would-open",
        WHOLE_HOST,
        f"{seen}, and the inventory says nothing of partitions",
        "rdma_partitions, or the word that all ports may talk",
        "bring rdma_partitions back; to open the fabric on purpose, set rdma_default_partition: full",
    )
