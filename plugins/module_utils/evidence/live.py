"""Collects evidence from the host that this runs on."""

import contextlib
import glob
import os
import re
from typing import Collection, Dict, Iterable, List, Optional, Sequence, Tuple, Union

from ..base.commands import find_program, run
from ..base.secret import hide_keys
from . import scopes
from .evidence import Evidence
from .rows import Command, Entries, Links, Row, Texts, kept_lines

COMMANDS_AT_ONCE = 8


def collect(rows: Iterable[Row], topics: Collection[str] = (), *, with_cards: bool = True) -> Evidence:
    """Without cards, nothing is asked of their firmware, and only rows of the whole host can be collected."""
    evidence = Evidence(complete=True)
    commands = []
    for row in (*scopes.ROWS, *rows) if with_cards else rows:
        if not isinstance(row, Command):
            _collect_paths(evidence, row)
        elif row.topic is None or row.topic in topics:
            commands.append(row)
    if commands:
        _collect_outputs(evidence, commands)
    return evidence


def _collect_paths(evidence: Evidence, row: Union[Texts, Links, Entries]) -> None:
    for fields in scopes.instances(evidence, row.each).values():
        for pattern in row.paths:
            for path in _matching(pattern.format(**fields)):
                try:
                    _collect_path(evidence, row, path)
                except OSError:
                    # sysfs refuses some reads by design, such as the rate of a port with no cable.
                    evidence.add_entry(path)


def _matching(pattern: str) -> List[str]:
    """glob compiles a pattern even for a directory that is absent or empty, as most of the table's are."""
    wildcard = re.search(r"[*?\[]", pattern)
    if wildcard:
        directory, _, start = pattern[: wildcard.start()].rpartition("/")
        try:
            if not any(name.startswith(start) for name in os.listdir(directory or "/")):
                return []
        except OSError:
            return []
    return glob.glob(pattern)


def _collect_path(evidence: Evidence, row: Union[Texts, Links, Entries], path: str) -> None:
    if isinstance(row, Links):
        evidence.add_link(path, os.readlink(path))
    elif isinstance(row, Entries):
        evidence.add_entry(path, os.stat(path).st_mode & 0o7777)
    elif row.acs:
        from .config_space import acs_text  # Only hosts with GPUs pay for it.

        # Only the words that lead to the register are read, since each takes a request to the device.
        with open(path, "rb") as file:
            evidence.add_text(path, acs_text(lambda offset, length: os.pread(file.fileno(), length, offset)))
    else:
        with open(path, "rb") as file:
            if row.tail:
                file.seek(max(0, os.path.getsize(path) - row.tail))
            text = row.kept(file.read(row.tail))
        evidence.add_text(path, hide_keys(text) if row.hides_keys else text)


def _collect_outputs(evidence: Evidence, commands: Sequence[Command]) -> None:
    import threading
    from concurrent.futures import ThreadPoolExecutor  # Slow to import, and the probe has no commands.

    # The commands of one subject run one by one: two firmware tools on one card would contend for its semaphore.
    queues: Dict[str, List[Tuple[Command, List[str]]]] = {}
    for command in commands:
        if command.only_with and not any(map(_matching, command.only_with)):
            continue
        program = find_program(*command.programs)
        if program is None:
            continue
        for subject, fields in scopes.instances(evidence, command.each).items():
            argv = [program, *(word.format(**fields) for word in command.arguments)]
            queues.setdefault(subject, []).append((command, argv))

    one_at_a_time = threading.Lock()

    def run_queue(subject: str) -> None:
        stopped = set()
        printed: Dict[Optional[str], str] = {}
        for command, argv in queues[subject]:
            earlier = printed.get(command.topic, "")
            if command.topic in stopped or (command.needs and not re.search(command.needs, earlier)):
                continue
            with one_at_a_time if command.alone else contextlib.ExitStack():
                output = run(argv, timeout=command.timeout)
            printed[command.topic] = f"{earlier}{output.text}\n"
            stdout = kept_lines(output.stdout, command.lines)
            stdout = hide_keys(stdout) if command.hides_keys else stdout
            evidence.add_output(command.name, subject, output._replace(stdout=stdout))
            if command.stops and re.search(command.stops, output.text):
                stopped.add(command.topic)

    with ThreadPoolExecutor(COMMANDS_AT_ONCE) as pool:
        list(pool.map(run_queue, queues))
