"""Runs one action plugin from inside another."""

from typing import Any


def run_action(outer: Any, name: str, options: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
    task = outer._task.copy()
    task.action, task.args = name, options
    action = outer._shared_loader_obj.action_loader.get(
        name,
        task=task,
        connection=outer._connection,
        play_context=outer._play_context,
        loader=outer._loader,
        templar=outer._templar,
        shared_loader_obj=outer._shared_loader_obj,
    )
    return dict(action.run(task_vars=task_vars))
