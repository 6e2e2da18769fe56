"""The stored form of one host's evidence. Every later release must read it.

A field may be added with a default. Any other change needs a new format number, and a reader for each earlier one.
"""

import re
from fnmatch import fnmatchcase
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from ...module_utils.base.commands import Output
from ...module_utils.base.finding import Finding, InvalidValue
from ...module_utils.base.plain import plain
from ...module_utils.base.secret import hide_keys
from ...module_utils.devices.logs import KERNEL
from ...module_utils.evidence import scopes
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Command, Texts
from ...module_utils.subjects.opensm.facts import public_text
from ...module_utils.subjects.opensm.layouts import is_option_file
from ...module_utils.survey import TABLE
from ..report.model import FindingReport
from .collected import Collected, probe_result

SUFFIX = ".linkup.json"


class Asked(BaseModel):
    """What the release that made a capture looked for: each glob with its filter, and each command's words."""

    paths: dict[str, str | None] = {}
    commands: dict[str, list[str | None]] = {}


class CommandOutput(BaseModel):
    status: int
    stdout: str
    stderr: str


class ProbedPort(BaseModel, extra="allow"):
    device: str
    port: int
    proven: bool


class Probe(BaseModel):
    """What the probe module returns."""

    ports: list[ProbedPort]
    findings: list[FindingReport]


class Capture(BaseModel):
    """A host that gave no evidence has a `failure`. `entries` holds permissions, or null for an unreadable file."""

    format: Literal[1]
    host: str
    redacted: bool = False
    failure: FindingReport | None = None
    asked: Asked = Asked()
    texts: dict[str, str] = {}
    links: dict[str, str] = {}
    entries: dict[str, int | None] = {}
    outputs: dict[str, CommandOutput] = {}
    probe: Probe | None = None

    def text(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    @property
    def file_name(self) -> str:
        return re.sub(r"^\.", "%2E", quote(self.host, safe="")) + SUFFIX


def _asked_today() -> Asked:
    asked = Asked()
    for row in (*scopes.ROWS, *TABLE):
        if isinstance(row, Command):
            asked.commands[row.name] = [*row.arguments, row.lines]
            continue
        for path in row.paths:
            if isinstance(row, Texts) or path not in asked.paths:
                asked.paths[path] = row.lines if isinstance(row, Texts) else None
    return asked


ASKED_TODAY = _asked_today()


def to_capture(collected: Collected) -> Capture:
    host, evidence, failure, probe, *_ = collected
    if evidence is None:
        return Capture(format=1, host=host, failure=FindingReport(**failure._asdict()) if failure else None)
    bare = [path for path in evidence.leaves() if path not in evidence.texts and path not in evidence.links]
    return Capture(
        format=1,
        host=host,
        asked=ASKED_TODAY,
        texts={path: _without_keys(path, text) for path, text in sorted(evidence.texts.items())},
        links=dict(sorted(evidence.links.items())),
        entries=dict(sorted({**dict.fromkeys(bare), **evidence.modes}.items())),
        outputs={
            name: CommandOutput(status=output.status, stdout=_without_keys(name, output.stdout), stderr=output.stderr)
            for name, output in sorted(evidence.outputs.items())
        },
        probe=Probe(ports=[port.as_json() for port in probe.value.ports], findings=plain(probe.findings))
        if probe
        else None,
    )


def _without_keys(source: str, text: str) -> str:
    if is_option_file(source):
        return public_text(source, text)
    # Such as its command line, its log and the launcher's settings.
    return hide_keys(text) if "opensm" in source and not source.endswith((".json", "/partitions.conf")) else text


def parse_capture(content: bytes) -> Capture:
    try:
        return Capture.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",) and first["type"] == "literal_error":
            raise InvalidValue(f"the capture has format {first['input']!r}; read it with a later Linkup") from None
        where = "".join(f"{step}: " for step in first["loc"])
        raise InvalidValue(f"not a whole capture ({where}{first['msg']}); take it again with linkup capture") from None


def from_capture(capture: Capture) -> Collected:
    if capture.failure:
        return Collected(capture.host, failure=Finding(**dict(capture.failure)))
    result = None
    if capture.probe:
        findings = [Finding(**dict(finding)) for finding in capture.probe.findings]
        # A capture holds loopback alone, so none of its ports waits for a partner.
        result = probe_result([port.model_dump(exclude={"ready_for_peer"}) for port in capture.probe.ports], findings)
    return Collected(capture.host, _to_evidence(capture), probe=result)


def _to_evidence(capture: Capture) -> Evidence:
    """What the capture's release did not ask for as this one does is unknown, and not absent."""
    then, today = capture.asked, ASKED_TODAY
    same = [path for path, lines in today.paths.items() if path in then.paths and then.paths[path] == lines]
    evidence = Evidence(complete=len(same) == len(today.paths))
    evidence.searched = [_as_glob(path) for path in same]
    refiltered = Evidence(complete=False)
    refiltered.searched = [_as_glob(path) for path, lines in then.paths.items() if not _is_kept_today(path, lines)]
    for path, text in capture.texts.items():
        if refiltered.searched and refiltered.was_searched(path):
            evidence.add_entry(path)
        else:
            evidence.add_text(path, text)
    for path, target in capture.links.items():
        evidence.add_link(path, target)
    for path, mode in capture.entries.items():
        evidence.add_entry(path, mode)
    for label, output in capture.outputs.items():
        name = label if label in today.commands else label.rpartition(" ")[0]
        # The kernel's log is never whole, so it counts under any filter.
        if name == KERNEL or then.commands.get(name) == today.commands.get(name):
            evidence.outputs[label] = Output(**dict(output))
    return evidence


def _is_kept_today(path: str, lines: str | None) -> bool:
    """Another filter may have dropped the very lines that are looked for now. A log is never whole, so it still counts,
    and so does a filter that has only gained alternatives at its end, or a wider glob."""
    is_log = any(path in row.paths for row in TABLE if isinstance(row, Texts) and row.tail)
    filters = (kept or "" for glob, kept in ASKED_TODAY.paths.items() if path == glob or fnmatchcase(path, glob))
    return lines is None or is_log or any(kept == lines or kept.startswith(f"{lines}|") for kept in filters)


def _as_glob(pattern: str) -> str:
    """For every repetition of a row. Another release may know other fields than {pci} and {kernel}."""
    return re.sub(r"\{\w+\}", "*", pattern)
