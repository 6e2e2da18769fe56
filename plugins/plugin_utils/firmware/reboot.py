"""Reboots a host from inside an action, and waits for it."""

from typing import Any


def reboot_host(action: Any, timeout: int, task_vars: dict[str, Any]) -> str | None:
    """Why the host did not come back with a new boot id, or None if it did."""
    task = action._task.copy()
    task.action, task.args = "ansible.builtin.reboot", {"reboot_timeout": timeout, "msg": "Reboot by Linkup"}
    reboot = action._shared_loader_obj.action_loader.get(
        task.action,
        task=task,
        connection=action._connection,
        play_context=action._play_context,
        loader=action._loader,
        templar=action._templar,
        shared_loader_obj=action._shared_loader_obj,
    )
    result = reboot.run(task_vars=task_vars)
    return " ".join(str(result.get("msg", "the reboot failed")).split()) if result.get("failed") else None
