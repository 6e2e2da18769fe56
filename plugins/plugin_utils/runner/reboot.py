"""Reboots a host from inside an action, and waits for it."""

from typing import Any

from .nested import run_action


def reboot_host(action: Any, timeout: int, task_vars: dict[str, Any]) -> str | None:
    """Why the host did not come back with a new boot id, or None if it did."""
    options = {"reboot_timeout": timeout, "msg": "Reboot by Linkup"}
    result = run_action(action, "ansible.builtin.reboot", options, task_vars)
    return " ".join(str(result.get("msg", "the reboot failed")).split()) if result.get("failed") else None
