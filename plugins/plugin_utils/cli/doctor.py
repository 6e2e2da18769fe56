"""linkup doctor"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...module_utils.base.finding import InvalidValue
from ..core.text import name_some
from .collecting import FORKS, TIMEOUT, ForksOption, LimitOption, TimeoutOption, over_ssh, this_host, with_progress
from .common import BadInput, InventoryOption, open_inventory, say, validate_inventory
from .reporting import HtmlOption, JsonOption, JunitOption, PrometheusOption, publish

if TYPE_CHECKING:
    from ..report.model import Report
    from ..sources.collected import Collected

PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[PATH]...", help="A capture, a sosreport, a sysfs tree, pasted output, or a job's log."),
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

    With both PATH and -i, the saved evidence is compared with the inventory. Only the hosts that a job's log names are
    contacted.
    """
    if limit and (paths or not inventory):
        raise BadInput("--limit chooses among the hosts of an inventory: give it with -i, and without PATH.")
    sources = open_inventory(inventory) if inventory else None
    wanted = validate_inventory(sources) if sources else None

    from ...module_utils.subjects.cabling.api import CABLE_TOPIC
    from ...module_utils.survey import TOPICS
    from ..doctor.examine import cluster_of, examine
    from ..doctor.job_hosts import with_live_hosts
    from ..doctor.recognised import Recognised
    from ..engine.planning import survey_topics
    from ..subjects.cabling.api import unread_cables

    def ask(names: Collection[str] | None = None, *more: str) -> Iterable["Collected"]:
        assert sources and wanted
        topics = dict.fromkeys(wanted.hosts, TOPICS) if flash else survey_topics(wanted)
        return over_ssh(
            sources, limit, {name: [*own, *more] for name, own in topics.items()}, timeout, forks, only=names
        )

    earlier = cluster_of(_saved([baseline])) if baseline else None
    recognised = Recognised()
    if paths and sources and wanted:
        addresses = {name: address for name, address in sources.addresses.items() if wanted.hosts[name].enabled}
        disabled = set(wanted.disabled)
        saved = (each for each in recognised.noting(_saved(paths)) if each.host not in disabled)
        cluster = cluster_of(with_live_hosts(saved, addresses, ask), wanted)
    elif paths:
        cluster = cluster_of(recognised.noting(_saved(paths)))
    else:
        cluster = cluster_of(ask() if sources else [this_host(TOPICS)], wanted)
        if sources and not flash and (bad_links := unread_cables(cluster)):
            # mstlink is slow, so only these hosts are asked for it.
            cluster = replace(cluster, hosts=cluster.hosts | cluster_of(ask(bad_links, CABLE_TOPIC), wanted).hosts)
    report = examine(cluster, earlier)

    for line in recognised.advice(report):
        say(line)
    if paths and len(paths) > 1 and _has_finding(report, "duplicate-guid"):
        say("Each PATH counts as a host, so two of one host share GUIDs. Name one, or a directory of its texts.")
    expected = {*report.hosts, *(wanted.disabled if wanted else ())}
    if earlier and not limit and (absent := [name for name in earlier.hosts if name not in expected]):
        say(f"Only in the baseline: {name_some(absent)}.")
    publish(
        report,
        as_json=as_json,
        junit=junit,
        html=html,
        prometheus=prometheus,
        understood=recognised.is_understood(report),
    )


def _saved(paths: list[Path]) -> Iterator["Collected"]:
    from ..sources.paths import read_paths

    try:
        yield from with_progress(read_paths(paths))
    except InvalidValue as error:
        raise BadInput(str(error)) from error


def _has_finding(report: "Report", code: str) -> bool:
    return any(finding.code == code for host in report.hosts.values() for finding in host.findings)
