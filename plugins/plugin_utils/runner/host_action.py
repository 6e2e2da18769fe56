"""Runs Linkup's modules on one host from inside one task, and records what came of them."""

import gc
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from pydantic import TypeAdapter

from ...module_utils import subjects as host_subjects
from ...module_utils.base.finding import ERROR, Finding
from ...module_utils.base.operations import Change, Operation, Upload
from ...module_utils.base.plain import plain
from ...module_utils.maintenance.run_lock import RUN_LOCK
from ..core.cluster import Host, StepResult
from ..core.plan import Step
from ..core.text import printable
from ..core.untagged import untagged
from ..engine.faults import host_unreachable, step_failed, task_message
from ..engine.lock_plan import needs_lock
from ..registry import SUBJECTS
from ..rollout.attempt import ROLLOUT
from ..subjects.platforms.refusal import PLATFORMS, refusal
from .facts import public_facts
from .host_lock import HostLock
from .nested import run_action
from .store import Record, Store
from .surveying import EVIDENCE, Ahead, read_result, survey_step

Result = dict[str, Any]

_ADAPTERS: dict[type, TypeAdapter[Any]] = {}


def _adapter(result_type: type) -> TypeAdapter[Any]:
    if result_type not in _ADAPTERS:
        _ADAPTERS[result_type] = TypeAdapter(result_type)
    return _ADAPTERS[result_type]


def _build_result_adapters() -> None:
    apis = (sys.modules.get(f"{host_subjects.__name__}.{subject.name}.api") for subject in SUBJECTS)
    for value in (value for api in apis if api for value in vars(api).values()):
        if isinstance(value, Operation) and value.result._fields:
            _adapter(value.result)


# Built on import, which happens once in the parent of all workers.
_adapter(EVIDENCE.result)
_build_result_adapters()
# A collection in a worker would touch, and so copy, every page that it shares with that parent.
gc.freeze()


class HostAction(ActionBase):  # type: ignore[misc]
    """Subclasses fill in `work`. The task fails as any other would; the record lets the report say why."""

    stage = "survey"

    def work(self) -> None:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        self.task_vars = task_vars or {}
        self.result: Result = {**super().run(tmp, task_vars), "changed": False}
        self.host = str(self.task_vars["inventory_hostname"])
        self.store = Store()
        self.record: Record = self.store.record(self.host)
        self.lock = HostLock(self.store, self.host, self._execute)
        try:
            # Of a large cluster, the hosts that wait for their batch have no keeper.
            if self.record.lost or not self.lock.is_held or self.hold_lock(self.stage):
                self.work()
        except AnsibleConnectionFailure as error:
            self._lose_connection(error.message)
        except BaseException as error:
            # Such as the task's timeout. The playbooks ignore a failed task, so only the record can stop a rollout.
            finding = step_failed(f"{type(error).__name__}: {error}")
            if self.record.survey or self.record.is_image:
                self.record.results.append(StepResult(self.stage, ROLLOUT, None, findings=[finding], ending="crashed"))
            else:
                self.record.lost = [finding]
            raise
        finally:
            self.store.save_record(self.host, self.record)
        return self.result

    def survey(self, ahead: Ahead | None = None) -> None:
        brief = self.store.brief(self.host)
        self.record.is_image = brief.is_image
        if brief.is_image:
            # Its /sys and /proc are those of the machine that builds it.
            return
        try:
            returned = self._execute(survey_step(brief.topics, ahead or {}, reuse=brief.reuses_answers))
        except AnsibleConnectionFailure as error:
            self._lose_connection(error.message)
            return
        if returned.get("failed"):
            platform = self._other_platform()
            self.record.lost = [refusal(platform)] if platform else _findings(returned)
        else:
            survey = self.record.survey = read_result(parse_result(EVIDENCE, returned))
            self.record.first_survey = self.record.first_survey or survey
            self.record.lost = [refusal(survey.platform.name, survey.ports)] if survey.platform else []
            facts = public_facts(Host(self.host, brief.settings, survey, survey))
            self.result.setdefault("ansible_facts", {})["rdma"] = facts
        if self.record.lost:
            self._fail(self.record.lost)

    def run_step(self, stage: str, step: Step) -> StepResult:
        """Runs a step under the run's lock if it needs that. The caller records the result."""
        try:
            if self._task.check_mode or self.record.is_image or not needs_lock(step):
                returned = self._execute(step)
            elif denied := self.lock.hold(self.record.surveyed_at):
                return step_result(stage, RUN_LOCK, denied)
            else:
                with self.lock.kept():
                    returned = self._execute(step)
        except AnsibleConnectionFailure as error:
            self._lose_connection(error.message)
            return replace(step_result(stage, step.operation, {}), ending="unreachable")
        if returned.get("rebooted"):
            # A diskless host boots without the lock, and would refuse it to a run that surveyed it before the boot.
            self.record.surveyed_at = time.monotonic()
        result = step_result(stage, step.operation, returned)
        self.show(result.changes, returned.get("diff") or ())
        return result

    def hold_lock(self, stage: str) -> bool:
        if denied := self.lock.hold(self.record.surveyed_at):
            self.record.results.append(step_result(stage, RUN_LOCK, denied))
            self.fail_on(self.record.results[-1:])
        return not denied

    def show(self, changes: Sequence[Change], diffs: Sequence[Mapping[str, str]]) -> None:
        """Adds to what Ansible shows of the task."""
        self.result["changed"] |= bool(changes)
        for key, more in (("changes", [change.text for change in changes]), ("diff", diffs)):
            if more:
                self.result.setdefault(key, []).extend(more)

    def fail_on(self, results: Sequence[StepResult]) -> None:
        findings = [finding for result in results for finding in result.findings]
        if any(finding.severity == ERROR for finding in findings) and not self.result.get("unreachable"):
            self._fail(findings)

    def _other_platform(self) -> str | None:
        """ESXi and illumos often have no Python or no sudo, and fixing that would not help."""
        try:
            return PLATFORMS.get(self._low_level_execute_command("uname -s", sudoable=False)["stdout"].strip())
        except AnsibleError:
            return None

    def _execute(self, step: Step) -> Result:
        try:
            returned = self._dispatch(f"linkup.rdma.{step.operation.module}", self._options(step))
        except AnsibleConnectionFailure:
            raise
        except AnsibleError as error:
            returned = {"failed": True, "msg": error.message}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        if returned.get("unreachable"):
            raise AnsibleConnectionFailure(returned.get("msg", ""))
        # Handing the discovered interpreter on saves every later task from looking for it again.
        for name, value in returned.get("ansible_facts", {}).items():
            if name.startswith("discovered_interpreter"):
                self.result.setdefault("ansible_facts", {})[name] = value
        return returned

    def _dispatch(self, name: str, options: dict[str, Any]) -> Result:
        if not self._shared_loader_obj.action_loader.has_plugin(name):
            return dict(self._execute_module(module_name=name, module_args=options, task_vars=self.task_vars))
        return run_action(self, name, options, self.task_vars)

    def _options(self, step: Step) -> dict[str, Any]:
        given = {key: value for key, value in step.args._asdict().items() if value is not None}
        lists = {key: value for key, value in given.items() if isinstance(value, list) and value}
        uploads = {key: [each.path for each in value] for key, value in lists.items() if isinstance(value[0], Upload)}
        return {**{key: plain(value) for key, value in given.items()}, **self._upload(uploads)}

    def _upload(self, uploads: dict[str, list[str]]) -> dict[str, list[str]]:
        if not uploads:
            return {}
        directory = self._connection._shell.tmpdir or self._make_tmp_path()
        sources = dict.fromkeys(path for paths in uploads.values() for path in paths)
        copies = {
            path: self._transfer_file(path, self._connection._shell.join_path(directory, f"{number}-{Path(path).name}"))
            for number, path in enumerate(sources)
        }
        self._fixup_perms2([directory, *copies.values()])
        return {option: [copies[path] for path in paths] for option, paths in uploads.items()}

    def _fail(self, findings: list[Finding]) -> None:
        self.result.update(failed=True, msg=task_message(findings))

    def _lose_connection(self, message: str) -> None:
        text = " ".join(str(message).split())
        self.record.lost = [host_unreachable(text, str(self._play_context.remote_addr or self.host))]
        self.result.update(unreachable=True, msg=f"{task_message(self.record.lost)}\n{printable(text)}")


def parse_result(operation: Operation[Any, Any], returned: Result) -> Any:
    known = {name: untagged(returned[name]) for name in operation.result._fields if name in returned}
    return _adapter(operation.result).validate_python(known) if known else operation.result()


def step_result(stage: str, operation: Operation[Any, Any], returned: Result) -> StepResult:
    actions, texts = untagged(returned.get("actions", [])), untagged(returned.get("changes", []))
    changes = [Change(action, target, text) for (action, target), text in zip(actions, texts, strict=True)]
    result = StepResult(stage, operation, parse_result(operation, returned), changes, _findings(returned))
    return result if "changes" in returned else replace(result, ending="crashed")


def _findings(returned: Result) -> list[Finding]:
    findings = [Finding(**finding) for finding in untagged(returned.get("findings", []))]
    if returned.get("failed") and not any(finding.severity == ERROR for finding in findings):
        message = str(returned.get("msg", "")).strip()
        output = str(returned.get("module_stderr") or returned.get("module_stdout") or "").strip()
        findings.append(step_failed("; ".join([*message.splitlines()[:1], *output.splitlines()[-1:]])))
    return findings
