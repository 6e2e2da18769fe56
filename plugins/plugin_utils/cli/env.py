"""linkup env"""

from typing import Annotated

import typer

from .common import ERROR_FOUND, BadInput, say


def env(
    export: Annotated[bool, typer.Option("--export", help="Print commands for a shell to evaluate.")] = False,
) -> None:
    """Print this host's NCCL and UCX settings, for a container or a job script."""
    import shlex

    from ...module_utils.base.finding import ERROR, InvalidValue
    from ...module_utils.subjects.gpu.current import current_settings

    try:
        variables, findings = current_settings()
    except (InvalidValue, OSError) as error:
        raise BadInput(str(error)) from None
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}" if export else f"{name}={value}")
    for finding in findings:
        say(f"{finding.severity}: {finding}")
    if any(finding.severity == ERROR for finding in findings):
        raise typer.Exit(ERROR_FOUND)
