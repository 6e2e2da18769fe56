"""The entry point of the linkup command."""

import gc
import os
import sys

import typer

from .capture import capture
from .check import check
from .common import BAD_INPUT, BadInput, say
from .doctor import doctor
from .explain import explain
from .image import image
from .init import init
from .partitions import partitions
from .probe import PASS_THROUGH, probe
from .schema import schema

COMMANDS = (
    check,
    doctor,
    capture,
    init,
    explain,
    image,
    partitions,
    schema,
)

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for command in COMMANDS:
    app.command()(command)
app.command(context_settings=PASS_THROUGH)(probe)


@app.callback()
def linkup() -> None:
    """Check, diagnose and prove InfiniBand and RoCE hosts.

    Exit status: 0 no error found, 1 an error found, 2 bad usage or input.
    """


def main() -> None:
    # Starting up makes many objects and no garbage: the collector's default pace would add a tenth of a second.
    gc.set_threshold(100_000)
    # typer loads pydantic, which would search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        app(prog_name="linkup")
    except BadInput as error:
        for line in str(error).splitlines():
            say(line)
        sys.exit(BAD_INPUT)
    finally:
        # Python would search all those objects for garbage once more as it exits.
        gc.freeze()
