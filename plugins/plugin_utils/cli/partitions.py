"""linkup partitions"""

from pathlib import Path
from typing import Annotated

import typer

from ...module_utils.finding import InvalidValue
from .common import ERROR_FOUND, BadInput, InventoryOption, read_inventory, say

LARGEST_FILE = 16 * 2**20
MOST_REMARKS = 200

ImportOption = Annotated[
    Path | None,
    typer.Option("--import", metavar="FILE", help="Print group variables from an existing partitions.conf instead."),
]


def partitions(inventory: InventoryOption = None, file: ImportOption = None) -> None:
    """Print the partitions.conf that would be deployed, from declared and last known GUIDs, contacting no host."""
    if file and inventory:
        raise BadInput("Give either -i or --import.")
    if file:
        _import(file)
    else:
        _render(inventory)


def _render(sources: list[str] | None) -> None:
    inventory = read_inventory(sources)

    from ..fabric.admission import never_known, without_full_member
    from ..fabric.deployment import Deployment
    from ..fabric.tenancy import untrusted_tenants
    from ..ipoib.subnets import cuts
    from ..rack import Rack

    deployment = Deployment(Rack(inventory, {}))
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
    import yaml

    from ..fabric.importing.convert import import_partitions

    try:
        with file.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise InvalidValue(f"the file is larger than {LARGEST_FILE >> 20} MiB")
        variables, remarks = import_partitions(content.decode(errors="replace"))
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from error
    except InvalidValue as error:
        raise BadInput(f"{file}: {error}") from error
    # If there are too many, it is the warnings that are left out.
    lines = sorted(set(remarks.lines), key=lambda remark: (remark[1].startswith("warning"), remark))
    for line, text in sorted(lines[:MOST_REMARKS]):
        say(f"{file}:{line}: {text}" if line else f"{file}: {text}")
    if len(lines) > MOST_REMARKS:
        say(f"{file}: and {len(lines) - MOST_REMARKS} more")
    print(yaml.safe_dump(variables, sort_keys=False, explicit_start=True), end="")
    if remarks.keys_differ:
        raise typer.Exit(ERROR_FOUND)
