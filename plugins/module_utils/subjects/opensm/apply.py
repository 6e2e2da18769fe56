"""Brings a manager to what is wanted: check, keep the old state, change, prove, and go back if the proof fails."""

import os
from typing import Any, Dict, Optional

from ...base.files import apply_change, read_text, replace_file
from ...base.finding import WARNING, WHOLE_HOST, Finding, InvalidValue, Refusal
from ...base.outcome import Outcome
from ...devices import packages
from ...devices.ports import Port
from . import facts as evidence
from . import layouts, options, previous, proof, rules_file, service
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
        raise Refusal(missing._replace(wanted="that file on every manager", fix="put it there, or remove the option"))
    if host.facts.umad is False and not outcome.check_mode:
        raise Refusal(evidence.umad_missing(WHOLE_HOST))
    if difference.packages:
        _install(host, difference, outcome)
        if not outcome.check_mode:
            # Whatever files the package has just brought are nobody's work.
            host = _look()
            difference = _compare(host, wanted._replace(adopt=True, stated=[*wanted.stated, *host.facts.defaults]))
    if "opensm" in host.facts.programs and any(layouts.is_option_file(change.path) for change in difference.files):
        texts = option_files(difference.layout, wanted, difference.prefixes)
        service.check_options(next(iter(texts.values())))

    disturbs = difference.service_changes() or difference.files
    if outcome.check_mode or not disturbs:
        _change(difference, outcome)
        outcome.values.update(instances=[_instance(port, host.facts.local.get(port.name)) for port in difference.ports])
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
            # This must not take the place of the failure that called for it.
            seen = f"the previous state did not return: {error.finding.seen if isinstance(error, Refusal) else error}"
            fix = "mend that, and run again"
            outcome.findings.append(Finding("sm-restore-failed", WHOLE_HOST, seen, "the previous files in force", fix))
        raise
    previous.finish()
    outcome.values.update(instances=instances)
    for port in difference.ports:
        outcome.findings.extend(proof.unenforced(port, logs[port.name]))


def stop(timeout: float, outcome: Outcome) -> None:
    """Its files stay, so that an opensm started by hand still keeps the partitions apart."""
    host = _look()
    if host.runs_now_or_at_boot:
        if not outcome.check_mode:
            service.retire(host.layout, host.facts.processes or [])
        outcome.changed("stop opensm, now and at boot")
        outcome.diff(host.layout.unit, "started", "stopped")
    for port in () if outcome.check_mode else host.adapters.ports:
        local = host.facts.local.get(port.name)
        if local and local.state == evidence.MASTER and not proof.await_successor(Fabric(port), timeout):
            seen, fix = "no standby took over", "start a subnet manager on this fabric"
            outcome.findings.append(Finding("no-subnet-manager", port.name, seen, "a master", fix, WARNING))


def restore(timeout: float, outcome: Outcome) -> None:
    host = _look()
    guids = previous.restore(host, outcome)
    settings = options.parse(read_text(f"{host.layout.options}.0") or read_text(host.layout.options))
    try:
        for port in host.adapters.ports:
            if port.guid in guids:
                _prove(port, host.layout, settings, timeout, Log(host.layout, {}, port.guid or ""))
    except Refusal as refusal:
        seen = f"with the previous files back, {refusal.finding.seen}"
        outcome.findings.append(refusal.finding._replace(code="sm-restore-failed", seen=seen))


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
    outcome.changed(f"install {', '.join(difference.packages)}")


def _change(difference: Difference, outcome: Outcome) -> None:
    if difference.close_cache and not outcome.check_mode:
        os.makedirs(layouts.CACHE, exist_ok=True)
        os.chmod(layouts.CACHE, 0o700)
    for change in difference.files:
        if change.before is not None and not is_ours(change.before):
            _keep_copy(change.path, outcome)
        previous.write(change, outcome, "write")
    for change in () if outcome.check_mode else difference.records:
        apply_change(change)
    for change in [*difference.quiet_changes(), *difference.partition_changes, *difference.service_changes()]:
        outcome.changed(change)


def _keep_copy(path: str, outcome: Outcome) -> None:
    """Named so that no launcher takes it for a numbered opensm.conf, and never over an earlier copy."""
    directory, name = os.path.split(path)
    copy = f"{directory}/before-linkup.{name}"
    while os.path.lexists(copy):
        copy += "~"
    if not outcome.check_mode:
        with open(path, "rb") as original:
            # It may hold keys, if only in a comment.
            replace_file(copy, original.read(), 0o600)
    outcome.changed(f"keep {path} as {copy}")


def _require_own_partitions(host: Host) -> None:
    """No port shows what a standby would do, so at least it must have been started with the file that was checked."""
    for process in host.facts.processes or ():
        if process.partitions != host.layout.partitions:
            source = process.partitions or "an opensm.conf that Linkup did not write"
            fix = f"remove the option -P or -F from the service (systemctl cat {host.layout.unit}), and run again"
            seen = f"the service has opensm take its partitions from {source}"
            raise Refusal(Finding("sm-file-foreign", WHOLE_HOST, seen, host.layout.partitions, fix))


def _prove(port: Port, layout: layouts.Layout, settings: Dict[str, str], timeout: float, log: Log) -> Dict[str, Any]:
    if not port.has_link:
        return _instance(port, None)
    fabric = fabric_of(port, settings)
    manager = proof.await_role(fabric, options.number(settings.get("sm_priority")) or 0, timeout, log)
    rules = rules_file.parse_if_ours(read_text(settings.get("partition_config_file", layout.partitions)))
    if manager.state != evidence.MASTER or rules is None:
        return _instance(port, manager)
    expected = ExpectedKeys(rules, settings.get("allow_both_pkeys") == "TRUE")
    return _instance(port, manager, proof.read_back(fabric, expected, timeout, log))


def _instance(port: Port, manager: Optional[evidence.SmInfo], verified: int = 0) -> Dict[str, Any]:
    state = manager.state.lower() if manager else None
    return {"port": port.name, "guid": port.guid, "state": state, "ports_verified": verified}
