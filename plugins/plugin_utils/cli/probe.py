"""linkup probe"""

from pathlib import Path

import typer

from .common import BadInput

# The arguments are read by the same parser as in the exported file, which cannot have typer.
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True, "help_option_names": []}


def probe(context: typer.Context) -> None:
    """Move verified bytes through this host's ports."""
    from ...module_utils.subjects.probe import command

    parser = command.make_parser("linkup probe")
    parser.add_argument("--export", type=Path, metavar="FILE", help="write this command as one file, for any host")
    arguments = parser.parse_args(context.args)
    if arguments.export is None:
        raise typer.Exit(command.run(arguments))

    from ..core.output import write_output
    from ..subjects.probe.standalone import standalone_probe

    try:
        write_output(arguments.export, standalone_probe(), 0o755)
    except OSError as error:
        raise BadInput(f"--export: cannot write {arguments.export}: {error.strerror}") from None
