"""The one place where Linkup's host code meets AnsibleModule."""

import os
from typing import Any, Callable, Dict

from ansible.module_utils.basic import AnsibleModule

from .finding import WARNING, WHOLE_HOST, Finding, InvalidValue, Refusal
from .outcome import Outcome

Options = Dict[str, Any]


def run_module(argument_spec: Options, work: Callable[[Options, Outcome], None], **rules: Any) -> None:
    """Runs `work` and exits. The module fails if `work` refuses, or leaves a finding that is an error."""
    module = AnsibleModule(argument_spec=argument_spec, supports_check_mode=True, **rules)
    outcome = Outcome(module.check_mode)
    # A strict umask from sudo would hide new directories from systemd-networkd and from ordinary users.
    os.umask(0o022)
    bad_input = []
    try:
        work(module.params, outcome)
    except Refusal as refusal:
        outcome.findings.append(refusal.finding)
    except InvalidValue as error:
        bad_input.append(str(error))
    except OSError as error:
        outcome.findings.append(_system_error(error))

    result = {
        "changed": bool(outcome.changes),
        "changes": list(map(str, outcome.changes)),
        "actions": [[change.action, change.target] for change in outcome.changes],
        "findings": [dict(finding._asdict()) for finding in outcome.findings],
        **outcome.values,
    }
    if module._diff and outcome.diffs:
        result["diff"] = outcome.diffs
    for finding in outcome.findings:
        if finding.severity == WARNING:
            module.warn(str(finding))
    if bad_input or outcome.errors:
        module.fail_json(msg="\n".join([*bad_input, *map(str, outcome.errors)]), **result)
    module.exit_json(**result)


def _system_error(error: OSError) -> Finding:
    needs_root = isinstance(error, PermissionError) and os.geteuid() != 0
    fix = "run as root, with become: true" if needs_root else "fix that on the host and run again"
    return Finding("step-failed", WHOLE_HOST, str(error), "the step completes", fix)
