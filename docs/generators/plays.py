"""The playbooks and the roles, from the subjects' stages and variables."""

from collections.abc import Iterator
from typing import Any, get_args

import yaml

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Goal
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import PREFIX
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.report_variables import ReportVariables
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.settings import Settings
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.stage import Stage
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.lock_plan import REST, UNLOCK
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.stages import ROLES, STAGES
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import SUBJECTS

from . import GENERATED
from .describe import VARIABLES

Entry = dict[str, Any]

# Each stage's tag brings the survey along, and skipping a stage leaves it. A site's own tags do not start it.
_SURVEY_TAG = '{{ "always" if ansible_run_tags | intersect(__stage_all_tags.split()) else "linkup" }}'


def files() -> dict[str, str]:
    documents: dict[str, object] = {f"playbooks/{goal}.yml": list(_playbook(goal)) for goal in get_args(Goal)}
    for role, stages in ROLES.items():
        documents[f"roles/{role}/tasks/main.yml"] = _role_tasks(role, stages)
        documents[f"roles/{role}/meta/argument_specs.yml"] = _role_spec(role, stages)
    documents["roles/report/meta/argument_specs.yml"] = _spec(
        "Show the report, and fail the hosts with an error",
        ["Reports on whichever of Linkup's roles ran before it."],
        list(ReportVariables.model_fields),
    )
    return {
        name: f"---\n# {GENERATED}\n" + yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=110)
        for name, document in documents.items()
    }


def _playbook(goal: Goal) -> Iterator[Entry]:
    tags = list(dict.fromkeys(stage.tag for stage in STAGES if stage.tag))
    survey = {"__stage_tags": _SURVEY_TAG, "__stage_all_tags": " ".join(tags)}
    for name, title, tasks in (
        ("try-start", "Check the inventory", "try_start"),
        ("choose", "Check the inventory for each host (only after a condition or an error)", "choose"),
    ):
        yield _play({"name": name, "title": title, "tasks": tasks}, None, __stage_goal=goal, **survey)
    yield _play({"name": "survey", "title": "Survey the hosts and plan", "tasks": "survey"}, None, **survey)
    yield _play({"name": REST, "title": "Lock the hosts that will change", "tasks": "lock"}, "always")
    yield from (_play(_entry(stage), stage.tag) for stage in STAGES if goal in stage.goals)
    yield _play({"name": UNLOCK, "title": "Unlock the hosts", "tasks": "unlock"}, "always")
    yield {"name": "Report", "ansible.builtin.import_playbook": "stages/report.yml"}


def _entry(stage: Stage) -> Entry:
    return {"name": stage.name, "title": stage.title, "tasks": stage.tasks, "plans_again": stage.plans_again}


def _play(entry: Entry, tag: str | None, **variables: str) -> Entry:
    return {
        "name": entry["title"],
        "ansible.builtin.import_playbook": "stages/play.yml",
        **({"tags": [tag]} if tag else {}),
        "vars": {"__stage_entry": entry, **variables},
    }


def _role_tasks(role: str, stages: list[Stage]) -> list[Entry]:
    variables = {"__stage_role": role, "__stage_goal": stages[0].goals[0], "__stage_entries": list(map(_entry, stages))}
    return [{"name": stages[0].title, "ansible.builtin.import_role": {"name": "linkup.rdma.stage"}, "vars": variables}]


def _role_spec(role: str, stages: list[Stage]) -> Entry:
    description = ["Surveys the hosts of the play, changes those that need it, and fails those where it could not."]
    description += [stage.about for stage in stages if stage.about]
    if any(stage.has_batches for stage in stages):
        description.append("It makes its own batches. Give its play all of the hosts, and no C(serial).")
    declared = {name for subject in SUBJECTS if role in subject.roles for name in subject.settings.model_fields}
    own = declared - set(Settings.model_fields) | {"ports", *(name for stage in stages for name in stage.also_reads)}
    return _spec(stages[0].title, description, [name for name in VARIABLES if name in own])


def _spec(title: str, description: list[str], names: list[str]) -> Entry:
    # Linkup validates the values itself. Ansible's types would refuse some spellings that the playbooks accept.
    options = {
        PREFIX + name: {"description": [VARIABLES[name].description, VARIABLES[name].summary], "type": "raw"}
        for name in names
    }
    return {"argument_specs": {"main": {"short_description": title, "description": description, "options": options}}}


class _Dumper(yaml.SafeDumper):
    """Indents lists, as ansible-lint wants."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)
