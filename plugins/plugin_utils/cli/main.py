"""The entry point of the linkup command."""

import gc
import io
import os
import sys
from typing import Any

import typer

from .capture import capture
from .check import check
from .common import BAD_INPUT, BadInput, say
from .doctor import doctor
from .env import env
from .explain import explain
from .fabric import fabric
from .image import image
from .init import init
from .partitions import partitions
from .probe import PASS_THROUGH, probe
from .schema import schema

COMMANDS = (
    check,
    doctor,
    fabric,
    capture,
    init,
    env,
    explain,
    image,
    partitions,
    schema,
)
_NEED_NO_DIRECTORY = ("env", "explain", "probe", "schema")

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for command in COMMANDS:
    app.command()(command)
app.command(context_settings=PASS_THROUGH)(probe)


@app.callback()
def linkup(context: typer.Context) -> None:
    """Check, diagnose and prove InfiniBand and RoCE hosts.

    Exit status: 0 no error found, 1 an error found, 2 bad usage or input.
    """
    if context.invoked_subcommand not in _NEED_NO_DIRECTORY:
        try:
            os.getcwd()
        except FileNotFoundError:
            raise BadInput("The current directory has been removed. Change to one that exists.") from None


class _StandardOutput(io.FileIO):
    """Left to typer, a full disk is a traceback and a closed pipe is exit status 1, which says that a host is bad."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            # Python would try the rest again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            raise BadInput(f"Cannot write to standard output: {error.strerror}.") from error


def main() -> None:
    if sys.stdout:
        output = io.BufferedWriter(_StandardOutput(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(output, sys.stdout.encoding, "backslashreplace", line_buffering=True)
    # Starting up makes many objects and no garbage: the collector's default pace would add a tenth of a second.
    gc.set_threshold(100_000)
    # typer loads pydantic, which would search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        app(prog_name="linkup")
    except BadInput as error:
        try:
            for line in str(error).splitlines():
                say(line)
        except OSError:
            # With 2>&1 it is the same closed pipe. Python would try it again as it exits, and change the status.
            sys.stderr = None
        sys.exit(BAD_INPUT)
    finally:
        # Python would search all those objects for garbage once more as it exits.
        gc.freeze()
