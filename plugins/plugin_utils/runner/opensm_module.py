"""The opensm module in a user's own playbook: its options are validated and rendered as the variables are."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils.base.finding import InvalidValue
from ...module_utils.base.plain import plain
from ...module_utils.base.secret import hide_numbers
from ..core.cluster import Cluster
from ..core.inventory import PREFIX, Inventory
from ..core.variable_types import suggestion
from ..engine.validation import Validator
from ..subjects.opensm import sm_checks
from ..subjects.opensm.admission import without_full_member
from ..subjects.opensm.checks import CHECKS
from ..subjects.opensm.deployment import Deployment
from ..subjects.opensm.variables import SM_GROUP, OpensmSettings
from ..subjects.opensm.work import arguments_of, wanted_of

OPTIONS = (
    "sm_priority",
    "sm_options",
    "sm_ports",
    "sm_adopt",
    "sm_inbox_on_ndr",
    "sm_timeout",
    "partitions",
    "default_partition",
)


def render_options(arguments: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The options for the host side, and warnings. Raises InvalidValue with every validation error."""
    # Refused here, since Ansible would log an unknown option with its value, which may hold a key.
    for name in sorted(arguments.keys() - {"state", *OPTIONS}):
        near = suggestion(str(name), ["state", *OPTIONS])
        advice = f"did you mean {near}?" if near else "opensm's own options go under sm_options"
        raise InvalidValue(f"{hide_numbers(str(name))} is not an option of this module; {advice}")
    if arguments.get("state") not in (None, "started", "reloaded"):
        return {name: arguments[name] for name in ("state", "sm_timeout") if name in arguments}, []
    validator = Validator()
    variables = {PREFIX + name: value for name, value in arguments.items() if name in OPTIONS}
    # A name that no member can have: here members are GUIDs.
    host = " "
    settings = validator.settings(host, variables, lambda value: value, Path())
    inventory = Inventory({host: settings}, {}, Path())
    in_group = Inventory(inventory.hosts, {SM_GROUP: [host]}, Path())
    if any(match.name for match in OpensmSettings.of(settings).sm_ports):
        raise InvalidValue(
            "sm_ports: names come from the inventory's ports, which the module alone does not read; "
            "write a match such as {device: mlx5_0}, or use the role linkup.rdma.opensm"
        )
    checks = (*CHECKS, *sm_checks.CHECKS)
    errors = validator.invalid or [error for check in checks for error in check(in_group)]
    if errors:
        lines = (f"{error.variable}: {error.problem}" for error in errors)
        raise InvalidValue("\n".join(lines).replace(PREFIX, "").replace("no group, host or port GUID", "no port GUID"))
    deployment = Deployment(Cluster(inventory, {}))
    wanted = wanted_of(settings, 0, deployment)._replace(known_guids=None)
    others = {name: value for name, value in arguments.items() if name not in OPTIONS}
    return {**plain(arguments_of(settings, wanted)), **others}, list(map(str, without_full_member(deployment)))
