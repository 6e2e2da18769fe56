"""Has the parent of all workers compile the readers' patterns. Each worker would otherwise do that for its one host."""

from ...module_utils.base.commands import Output
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Command
from ...module_utils.evidence.scopes import DEVICES
from ...module_utils.survey import TABLE, read_survey

_PORT_FILES = {
    "state": "4: ACTIVE",
    "link_layer": "InfiniBand",
    "rate": "200 Gb/sec",
    "gids/0": "fe80:0000:0000:0000:0002:c903:0000:0001",
}


def compile_patterns() -> None:
    """Reads a host with one port, on which each command has printed a line."""
    evidence = Evidence(complete=True)
    for name, text in _PORT_FILES.items():
        evidence.add_text(f"{DEVICES}/mlx5_0/ports/1/{name}", text)
    evidence.add_text("/proc/modules", "mlx5_ib")
    for command in (row for row in TABLE if isinstance(row, Command) and row.topic is None):
        for subject in ("", "mlx5_0/1"):
            evidence.add_output(command.name, subject, Output(0, "-\n", ""))
    read_survey(evidence)
