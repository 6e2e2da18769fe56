"""linkup image"""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from ...module_utils.base.finding import InvalidValue
from ...module_utils.base.hardware import model_named, parse_model
from .common import BadInput
from .reporting import HtmlOption, JsonOption, JunitOption, publish

# One driver serves ConnectX-4 and all later cards.
_CURRENT_CARDS = "mlx5"


def image(
    path: Annotated[
        Path,
        typer.Argument(
            help="A root directory, a tar, a squashfs, a container image archive, or a raw or qcow2 disk.",
            readable=False,
        ),
    ],
    cards: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL,...", help="The cards that it must serve. Default: ConnectX-4 and later."),
    ] = None,
    boot: Annotated[bool, typer.Option("--boot", help="Also start each kernel in QEMU, and probe Soft-RoCE.")] = False,
    boot_timeout: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="How long one boot may take.")] = 600,
    container: Annotated[
        bool, typer.Option("--container", help="It is a container's root: check only userspace.")
    ] = False,
    subnet_manager: Annotated[bool, typer.Option("--subnet-manager", help="Its hosts may start opensm.")] = False,
    as_json: JsonOption = False,
    junit: JunitOption = None,
    html: HtmlOption = None,
) -> None:
    """Check a golden image before it boots. It needs no card, and changes nothing."""
    from ..image.errors import BadImage
    from ..image.review import Request, review

    # Ended by a CI runner, the command still stops QEMU and removes its temporary files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    request = Request(_families(cards or []), container, subnet_manager, boot_timeout if boot else None)
    try:
        report = review(path, request)
    except BadImage as error:
        raise BadInput(f"{path}: {error}") from error
    publish(report, as_json=as_json, junit=junit, html=html)


def _families(cards: list[str]) -> list[str]:
    models = [model for listed in cards for model in listed.split(",") if model.strip()]
    try:
        return sorted({model_named(parse_model(model))[1].family for model in models}) or [_CURRENT_CARDS]
    except InvalidValue as error:
        raise BadInput(f"--cards: {error}.") from error
