# GNU General Public License v3.0+ (see LICENSE)

DOCUMENTATION = r"""
module: run_lock
short_description: Take, renew or release a Linkup run's lock on a host
description:
  - Keeps C(/var/lib/linkup/lock.json). In check mode it does nothing.
extends_documentation_fragment:
  - linkup.rdma.common
  - linkup.rdma.private
options:
  state:
    description: V(renewed) does not take a lock that the run does not have.
    type: str
    choices: [held, renewed, released]
    required: true
  run:
    description: The run, as C(id), C(owner), C(machine) and C(pid).
    type: dict
    required: true
  timeout:
    description: Seconds after which the lock lapses unless it is renewed.
    type: int
    default: 300
  survey_age:
    description: Seconds since the run surveyed the host. It is refused if another run has had the lock in that time.
    type: float
    default: 0
  dead_run:
    description: The id of a run that has ended, whose lock may be taken at once.
    type: str
"""

EXAMPLES = r"""
- name: Take the lock
  linkup.rdma.run_lock:
    state: held
    run: {id: 5c1f, owner: admin@ops.example, machine: "", pid: 4711}
"""

RETURN = r"""
changes:
  description: Always empty.
  returned: always
  type: list
  elements: str
findings:
  description: What went wrong, each with C(code), C(severity), C(subject), C(seen), C(wanted) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils.base.module import Options, run_module
from ..module_utils.base.outcome import Outcome
from ..module_utils.maintenance import run_lock

ARGUMENT_SPEC: Options = {
    "state": {"type": "str", "choices": ["held", "renewed", "released"], "required": True},
    "run": {"type": "dict", "required": True},
    "timeout": {"type": "int", "default": 300},
    "survey_age": {"type": "float", "default": 0},
    "dead_run": {"type": "str"},
}


def work(options: Options, outcome: Outcome) -> None:
    run = run_lock.Run(**options["run"])
    if outcome.check_mode:
        return
    if options["state"] == "held":
        run_lock.hold(run, options["timeout"], options["survey_age"], options["dead_run"], outcome)
    elif options["state"] == "renewed":
        run_lock.renew(run, options["timeout"], outcome)
    else:
        run_lock.release(run)


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, work)
