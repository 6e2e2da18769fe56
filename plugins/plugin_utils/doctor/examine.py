"""Takes collected evidence through the reader, the rules and the report that the playbooks use."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...module_utils.port_record import implied_requests
from ...module_utils.survey.reader import Survey, read_survey
from ..diagnosis.diagnose import diagnose
from ..evidence.collected import Collected
from ..inventory.model import Inventory, Settings
from ..inventory.ports import PortEntry
from ..rack import Host, Rack
from ..report.build import build_report
from ..report.model import Report
from ..subjects import make_plan
from .baseline import changes_since


def rack_of(collected: Iterable[Collected], inventory: Inventory | None = None) -> Rack:
    """Keeps the surveys and lets the far larger evidence go. A host that the inventory lacks goes by its record."""
    inventory = inventory or Inventory({}, {}, Path.cwd())
    settings, defaults = dict(inventory.hosts), Settings.model_construct()
    hosts, lost = {}, {}
    for name, evidence, failure, probe in collected:
        own = settings.setdefault(name, defaults)
        if evidence:
            survey = read_survey(evidence)
            if name not in inventory.hosts:
                own = settings[name] = _recorded_settings(survey)
            hosts[name] = Host(name, own, survey, survey, [probe] if probe else [])
        else:
            lost[name] = [failure] if failure else []
    # Answers come in any order, and a report must not depend on it.
    ordered = {name: hosts[name] for name in settings if name in hosts}
    return Rack(replace(inventory, hosts=settings, groups={**inventory.groups, "all": list(settings)}), ordered, lost)


def _recorded_settings(survey: Survey) -> Settings:
    requests = implied_requests(survey.record, survey.ports)
    return Settings.model_construct(ports=[PortEntry.of(request) for request in requests])


def examine(rack: Rack, baseline: Rack | None = None) -> Report:
    findings = diagnose(rack, make_plan(rack))
    for name, finding in changes_since(baseline, rack) if baseline else ():
        findings[name].append(finding)
    return build_report(rack, findings)
