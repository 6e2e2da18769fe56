"""Configures, stops or rolls back opensm. A change that cannot be verified is rolled back."""

import os
from typing import Dict, List, Optional

from ...base.files import apply_change, read_text, replace_file
from ...base.finding import WARNING, WHOLE_HOST, Finding, InvalidValue, Refusal
from ...base.operations import WRITE, Change
from ...base.outcome import Outcome
from ...devices import packages
from ...devices.ports import Port
from . import facts as evidence
from . import layouts, options, previous, proof, rules_file, service
from .api import BACK_UP, STOP, ConfigureResult, Instance
from .compare import Difference, compare
from .guards import would_open
from .host import Host, read_host
from .keys import ExpectedKeys
from .log import Log
from .port_keys import fabric_of
from .queries import Fabric, group_by_fabric
from .wanted import Wanted, is_ours, option_files, ports_setting


def start(wanted: Wanted, timeout: float, outcome: Outcome) -> None:
    try:
        rules_file.parse(wanted.partitions)
    except InvalidValue as error:
        raise InvalidValue(f"the new partitions.conf is not safe to hand to opensm: {error}") from None
    host = _look()
    difference = _compare(host, wanted)
    elsewhere = options.parse(wanted.options).get("partition_config_file")
    if elsewhere and difference.contenders and not os.path.isfile(elsewhere):
        missing = would_open(f"partition_config_file names {elsewhere}, which is not there")
        raise Refusal(missing._replace(wanted="that file on every SM host", fix="put it there, or remove the option"))
    if host.facts.umad is False and not outcome.check_mode:
        raise Refusal(evidence.umad_missing(WHOLE_HOST))
    if difference.packages:
        _install(host, difference, outcome)
        if not outcome.check_mode:
            # The package's own default files may be replaced.
            host = _look()
            difference = _compare(host, wanted._replace(adopt=True, stated=[*wanted.stated, *host.facts.defaults]))
    if "opensm" in host.facts.programs and any(layouts.is_option_file(change.path) for change in difference.files):
        texts = option_files(difference.layout, wanted, difference.prefixes)
        service.check_options(next(iter(texts.values())))

    disturbs = difference.service_changes() or difference.files
    if outcome.check_mode or not disturbs:
        _change(difference, outcome)
        outcome.returns(
            ConfigureResult([_instance(port, host.facts.local.get(port.name)) for port in difference.ports])
        )
        return
    settings = wanted.settings
    logs = {port.name: Log(difference.layout, settings, port.guid or "") for port in difference.ports}
    previous.keep(host, difference)
    try:
        _change(difference, outcome)
        service.apply(difference, host.facts.processes or [])
        instances = [_prove(port, difference.layout, settings, timeout, logs[port.name]) for port in difference.ports]
        if wanted.partitions_stated:
            _require_own_partitions(_look())
    except (Refusal, OSError):
        try:
            restore(timeout, outcome)
        except (Refusal, OSError) as error:
            # A failed rollback must not hide the failure that caused it.
            seen = f"the rollback failed: {error.finding.seen if isinstance(error, Refusal) else error}"
            fix = "Fix that error and run again"
            outcome.findings.append(Finding("sm-restore-failed", WHOLE_HOST, seen, "the previous files in force", fix))
        raise
    previous.finish()
    outcome.returns(ConfigureResult(instances))
    for port in difference.ports:
        outcome.findings.extend(proof.unenforced(port, logs[port.name]))


def stop(timeout: float, outcome: Outcome) -> None:
    """Stops opensm and waits for a standby to take over. The files stay, in case someone starts opensm by hand."""
    host = _look()
    mastered = [] if outcome.check_mode else mastered_fabrics(host)
    if host.runs_now_or_at_boot:
        if not outcome.check_mode:
            service.disable(host.layout, host.facts.processes or [])
        outcome.changed(Change(STOP, host.layout.unit, "stop opensm, now and at boot"))
        outcome.diff(host.layout.unit, "started", "stopped")
    for fabric in mastered:
        if not proof.await_successor(fabric, timeout):
            seen, fix = "no standby took over", "start a subnet manager on this fabric"
            outcome.findings.append(Finding("no-subnet-manager", fabric.port.name, seen, "a master", fix, WARNING))


def restore(timeout: float, outcome: Outcome) -> None:
    host = _look()
    guids = previous.restore(host, outcome)
    settings = _deployed_options(host)
    try:
        for port in host.adapters.ports:
            if port.guid in guids:
                _prove(port, host.layout, settings, timeout, Log(host.layout, {}, port.guid or ""))
    except Refusal as refusal:
        seen = f"with the previous files back, {refusal.finding.seen}"
        outcome.findings.append(refusal.finding._replace(code="sm-restore-failed", seen=seen))


def mastered_fabrics(host: Host) -> List[Fabric]:
    """The fabrics whose master is an opensm on this host. They are queried with its M_Key."""
    # A port goes on naming itself as the master after its opensm has ended. None stands for any port.
    bound = {None} if host.facts.processes is None else {process.guid for process in host.facts.processes}
    ports = [port for port in host.adapters.ports if not bound.isdisjoint((None, port.guid))]
    return [fabric_of(port, _deployed_options(host)) for port in ports if host.is_master_on(port)]


def _deployed_options(host: Host) -> Dict[str, str]:
    return options.parse(read_text(f"{host.layout.options}.0") or read_text(host.layout.options))


def _look() -> Host:
    host = read_host([evidence.TOPIC])
    host.require_known_layout()
    return host


def _compare(host: Host, wanted: Wanted) -> Difference:
    views = [fabric_of(port, wanted.settings) for port in wanted.candidates(host.adapters) if port.has_link]
    # Until infiniband-diags is installed, nothing can be asked.
    waiting = [view for view in views if view.port.name not in host.facts.prefixes and "sminfo" in host.facts.programs]
    neighbours = {view.port.name: view.neighbour_prefix() for view in waiting}
    difference = compare(host, wanted, neighbours=neighbours)
    linked = [port for port in difference.ports if port.has_link]
    if len(linked) < 2 or all(host.facts.masters.get(port.name) for port in linked):
        return difference
    return compare(host, wanted, group_by_fabric(views), neighbours)


def _install(host: Host, difference: Difference, outcome: Outcome) -> None:
    layout = difference.layout
    if not outcome.check_mode:
        if "opensm" in difference.packages and layout.instances == layouts.TEMPLATE_UNIT and layout.settings:
            # Debian's package would start an opensm on every port, with no partitions.
            replace_file(layout.settings, ports_setting([]))
        packages.install(host.system, difference.packages)
    for change in difference.package_changes():
        outcome.changed(change)


def _change(difference: Difference, outcome: Outcome) -> None:
    if difference.close_cache and not outcome.check_mode:
        os.makedirs(layouts.CACHE, exist_ok=True)
        os.chmod(layouts.CACHE, 0o700)
    for change in difference.files:
        if change.before is not None and not is_ours(change.before):
            _keep_copy(change.path, outcome)
        previous.write(change, outcome, WRITE)
    for change in () if outcome.check_mode else difference.records:
        apply_change(change)
    for effect in difference.effects():
        outcome.changed(effect)


def _keep_copy(path: str, outcome: Outcome) -> None:
    """Backs a file up under a new name, which no launcher takes for a numbered opensm.conf."""
    directory, name = os.path.split(path)
    copy = f"{directory}/before-linkup.{name}"
    while os.path.lexists(copy):
        copy += "~"
    if not outcome.check_mode:
        with open(path, "rb") as original:
            # It may hold keys, if only in a comment.
            replace_file(copy, original.read(), 0o600)
    outcome.changed(Change(BACK_UP, path, f"keep {path} as {copy}"))


def _require_own_partitions(host: Host) -> None:
    """Checks that opensm reads Linkup's partitions.conf. For a standby, no port's P_Keys would show that."""
    for process in host.facts.processes or ():
        if process.partitions != host.layout.partitions:
            source = process.partitions or "an opensm.conf that Linkup did not write"
            fix = f"remove the option -P or -F from the service (systemctl cat {host.layout.unit}), and run again"
            seen = f"the service has opensm take its partitions from {source}"
            raise Refusal(Finding("sm-file-foreign", WHOLE_HOST, seen, host.layout.partitions, fix))


def _prove(port: Port, layout: layouts.Layout, settings: Dict[str, str], timeout: float, log: Log) -> Instance:
    if not port.has_link:
        return _instance(port, None)
    fabric = fabric_of(port, settings)
    sm = proof.await_role(fabric, options.number(settings.get("sm_priority")) or 0, timeout, log)
    rules = rules_file.parse_if_ours(read_text(settings.get("partition_config_file", layout.partitions)))
    if sm.state != evidence.MASTER or rules is None:
        return _instance(port, sm)
    expected = ExpectedKeys(rules, settings.get("allow_both_pkeys") == "TRUE")
    return _instance(port, sm, proof.read_back(fabric, expected, timeout, log))


def _instance(port: Port, sm: Optional[evidence.SmInfo], verified: int = 0) -> Instance:
    return Instance(port.name, port.guid, sm.state.lower() if sm else None, verified)
