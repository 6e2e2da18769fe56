"""linkup partitions"""

from pathlib import Path
from typing import Annotated, Any

import typer

from ...module_utils.base.finding import WARNING, InvalidValue
from .common import ERROR_FOUND, BadInput, InventoryOption, read_inventory, say

LARGEST_FILE = 16 * 2**20
MOST_WARNINGS = 200

ImportOption = Annotated[
    Path | None,
    typer.Option(
        "--import", metavar="FILE", help="Print group variables from an existing partitions.conf or opensm.conf."
    ),
]


def partitions(inventory: InventoryOption = None, file: ImportOption = None) -> None:
    """Print the partitions.conf that would be deployed, from declared and last known GUIDs, contacting no host."""
    if file and inventory:
        raise BadInput("Give either -i or --import.")
    if file and _holds_options(file):
        _print(_options_in(file))
    elif file:
        _import(file)
    else:
        _render(inventory)


def _render(sources: list[str] | None) -> None:
    inventory = read_inventory(sources)

    from ..core.cluster import Cluster
    from ..subjects.ipoib.subnets import cuts
    from ..subjects.opensm.admission import never_known, without_full_member
    from ..subjects.opensm.deployment import Deployment
    from ..subjects.opensm.tenancy import untrusted_tenants

    deployment = Deployment(Cluster(inventory, {}))
    for finding in without_full_member(deployment):
        say(f"warning: {finding}")
    errors = [
        *([never_known(deployment.required_unknown, deployment)] if deployment.required_unknown else []),
        *(finding for _, finding in untrusted_tenants(deployment)),
        *(cut.finding for cut in cuts(deployment)),
    ]
    for finding in errors:
        say(f"error: {finding}")
    if errors:
        # Nothing is printed, so that no script installs a file that provision would refuse.
        raise typer.Exit(ERROR_FOUND)
    print(deployment.text, end="")


def _import(file: Path) -> None:
    from ..subjects.opensm.importing.convert import import_partitions

    try:
        variables, warnings = import_partitions(_read(file))
    except InvalidValue as error:
        raise BadInput(f"{file}: {error}") from error
    # If there are too many, errors are shown first.
    lines = sorted(set(warnings.lines), key=lambda each: (each.level == WARNING, each))
    for line, level, text in sorted(lines[:MOST_WARNINGS]):
        say(f"{file}:{line}: {level}: {text}" if line else f"{file}: {level}: {text}")
    if len(lines) > MOST_WARNINGS:
        say(f"{file}: and {len(lines) - MOST_WARNINGS} more")
    beside = file.with_name("opensm.conf")
    try:
        variables |= _options_in(beside) if beside.exists() else {}
    except BadInput as error:
        say(f"warning: its options are not carried over: {error}")
    _print(variables)
    if warnings.keys_differ:
        raise typer.Exit(ERROR_FOUND)


def _holds_options(file: Path) -> bool:
    """Recognises an opensm.conf by its name. Trying the other parser could quote a line with a key."""
    return "opensm.conf" in file.name


def _options_in(file: Path) -> dict[str, Any]:
    from ..subjects.opensm.carrying import carried_from_text

    carried = carried_from_text(_read(file))
    if carried.note:
        say(f"{file}: {carried.note}")
    return {"rdma_sm_options": carried.options} if carried.options else {}


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from error
    if len(content) > LARGEST_FILE:
        raise BadInput(f"{file}: the file is larger than {LARGEST_FILE >> 20} MiB")
    return content.decode(errors="replace")


def _print(variables: dict[str, Any]) -> None:
    import yaml

    print(yaml.safe_dump(variables, sort_keys=False, explicit_start=True), end="")
