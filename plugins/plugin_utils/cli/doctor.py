"""linkup doctor"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...module_utils.base.finding import InvalidValue
from ..core.text import name_some
from .collecting import FORKS, TIMEOUT, ForksOption, LimitOption, TimeoutOption, over_ssh, this_host, with_progress
from .common import BadInput, InventoryOption, open_inventory, say, validate_inventory
from .reporting import HtmlOption, JsonOption, JunitOption, PrometheusOption, publish

if TYPE_CHECKING:
    from ..core.cluster import Cluster
    from ..core.inventory import Inventory
    from ..report.model import Report

PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[PATH]...", help="A capture, a sosreport, a sysfs tree, or a text of pasted tool output."),
]
BaselineOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Also say what has changed since this capture.")
]
FlashOption = Annotated[
    bool, typer.Option("--flash", help="Over SSH, query each card's flash and stored port modes in any case.")
]


def doctor(
    paths: PathsArgument = None,
    inventory: InventoryOption = None,
    limit: LimitOption = None,
    baseline: BaselineOption = None,
    flash: FlashOption = False,
    as_json: JsonOption = False,
    junit: JunitOption = None,
    html: HtmlOption = None,
    prometheus: PrometheusOption = None,
    timeout: TimeoutOption = TIMEOUT,
    forks: ForksOption = FORKS,
) -> None:
    """Find the root cause of a bad port: on this host, in saved evidence, or on a cluster over SSH. Changes nothing.

    With both PATH and -i, the saved evidence is compared with the inventory, and no host is contacted.
    """
    if limit and (paths or not inventory):
        raise BadInput("--limit chooses among the hosts of an inventory: give it with -i, and without PATH.")
    sources = open_inventory(inventory) if inventory else None
    wanted = validate_inventory(sources) if sources else None

    from ...module_utils.survey import TOPICS
    from ..doctor.examine import cluster_of, examine
    from ..engine.planning import survey_topics

    earlier = _saved([baseline], None) if baseline else None
    if paths:
        cluster = _saved(paths, wanted)
    elif sources and wanted:
        topics = dict.fromkeys(wanted.hosts, TOPICS) if flash else survey_topics(wanted)
        cluster = cluster_of(over_ssh(sources, limit, topics, timeout, forks), wanted)
    else:
        cluster = cluster_of([this_host(TOPICS)])
    report = examine(cluster, earlier)

    if silent := [name for name, host in report.hosts.items() if host.verdict == "unknown" and not host.findings]:
        say(f"{name_some(silent)}: the evidence shows no port and no fault. linkup capture takes all that is needed.")
    if paths and len(paths) > 1 and _has_finding(report, "duplicate-guid"):
        say("Each PATH counts as a host, so two of one host share GUIDs. Name one, or a directory of its texts.")
    expected = {*report.hosts, *(wanted.disabled if wanted else ())}
    if earlier and not limit and (absent := [name for name in earlier.hosts if name not in expected]):
        say(f"Only in the baseline: {name_some(absent)}.")
    publish(report, as_json=as_json, junit=junit, html=html, prometheus=prometheus)


def _saved(paths: list[Path], inventory: "Inventory | None") -> "Cluster":
    from ..doctor.examine import cluster_of
    from ..sources.paths import read_paths

    disabled = set(inventory.disabled if inventory else ())
    try:
        return cluster_of((each for each in with_progress(read_paths(paths)) if each.host not in disabled), inventory)
    except InvalidValue as error:
        raise BadInput(str(error)) from error


def _has_finding(report: "Report", code: str) -> bool:
    return any(finding.code == code for host in report.hosts.values() for finding in host.findings)
