"""Takes collected evidence through the reader, the rules and the report that the playbooks use."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...module_utils.devices.port_record import implied_requests
from ...module_utils.devices.survey import Survey
from ...module_utils.survey import read_survey
from ..core.cluster import Cluster, Host
from ..core.inventory import Inventory
from ..core.port_variables import PortEntry
from ..core.settings import Settings
from ..engine.diagnose import diagnose
from ..engine.planning import make_plan
from ..engine.settings import AllSettings
from ..report.build import build_report
from ..report.model import Report
from ..sources.collected import Collected
from ..subjects.logs.api import unknown_kernel_error
from .baseline import changes_since
from .first_failure import trace_failures


def cluster_of(collected: Iterable[Collected], inventory: Inventory | None = None) -> Cluster:
    """Keeps the surveys and lets the far larger evidence go. A host that the inventory lacks goes by its record."""
    inventory = inventory or Inventory({}, {}, Path.cwd())
    settings, defaults = dict(inventory.hosts), AllSettings.model_construct()
    hosts, lost = {}, {}
    for name, evidence, failure, probe, _, _ in collected:
        own = settings.setdefault(name, defaults)
        if evidence:
            survey = read_survey(evidence)
            if name not in inventory.hosts:
                own = settings[name] = _recorded_settings(survey)
            hosts[name] = Host(name, own, survey, survey, [probe] if probe else [])
        if failure or not evidence:
            lost[name] = [failure] if failure else []
    # Answers come in any order, and a report must not depend on it.
    ordered = {name: hosts[name] for name in settings if name in hosts}
    return Cluster(
        replace(inventory, hosts=settings, groups={**inventory.groups, "all": list(settings)}), ordered, lost
    )


def _recorded_settings(survey: Survey) -> Settings:
    requests = implied_requests(survey.record, survey.ports)
    return AllSettings.model_construct(ports=[PortEntry.of(request) for request in requests])


def examine(cluster: Cluster, baseline: Cluster | None = None) -> Report:
    # A host that a job's log names may have findings from that log, and still not answer.
    findings = diagnose(replace(cluster, lost={}), make_plan(cluster))
    for name, reasons in cluster.lost.items():
        findings[name] = [*reasons, *findings.get(name, ())]
    trace_failures(cluster, findings)
    for name, host in cluster.hosts.items():
        if not findings[name] and (unknown := unknown_kernel_error(host)):
            findings[name].append(unknown)
    for name, finding in changes_since(baseline, cluster) if baseline else ():
        findings[name].append(finding)
    return build_report(cluster, findings)
