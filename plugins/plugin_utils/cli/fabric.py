"""linkup fabric"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...module_utils.base.finding import InvalidValue
from ..core.text import name_some
from .collecting import FORKS, TIMEOUT, ForksOption, TimeoutOption, over_ssh, tell_failures, this_host
from .common import ERROR_FOUND, BadInput, InventoryOption, open_inventory, say, validate_inventory
from .reporting import JsonOption

if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from ..runner.inventory_sources import Sources
    from ..subjects.topology.model import Fabric
    from ..subjects.topology.review import Review

INTERVAL = 10

PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[PATH]...",
        help="Saved output of ibnetdiscover, iblinkinfo, ibqueryerrors or perfquery, or opensm's log. Older first.",
    ),
]
LimitOption = Annotated[
    str | None,
    typer.Option("--limit", "-l", metavar="PATTERN", help="Ask only these hosts, and write only these for Slurm."),
]
PlanOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Compare with a cabling plan: a .topo, CSV or Excel file.")
]
BaselineOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Compare with an earlier --json.")]
NameMapOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Name the nodes by a node name map, as infiniband-diags does.")
]
HtmlOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw the fabric on one web page.")]
SlurmOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Also write Slurm's topology.conf, or topology.yaml if FILE ends in .yaml."),
]
IntervalOption = Annotated[
    float,
    typer.Option(
        min=0, max=86400, metavar="SECONDS", help="The time between two samples of the counters. 0 takes one."
    ),
]


def fabric(
    paths: PathsArgument = None,
    inventory: InventoryOption = None,
    limit: LimitOption = None,
    plan: PlanOption = None,
    baseline: BaselineOption = None,
    node_name_map: NameMapOption = None,
    as_json: JsonOption = False,
    html: HtmlOption = None,
    slurm: SlurmOption = None,
    interval: IntervalOption = INTERVAL,
    timeout: TimeoutOption = TIMEOUT,
    forks: ForksOption = FORKS,
) -> None:
    """Check the cables, switches and routing of InfiniBand fabrics. Changes nothing, and clears no counter.

    Reads saved dumps, or with -i takes them from one host of each fabric. With neither, it takes them on this host.
    With both PATH and -i, the inventory names the adapters, and no host is contacted.
    """
    if limit and not inventory:
        raise BadInput("--limit chooses among the hosts of an inventory: give it with -i.")
    inputs = {path.resolve() for path in (*(paths or ()), plan, baseline, node_name_map) if path}
    for output in filter(None, (html, slurm)):
        if output.resolve() in inputs:
            raise BadInput(f"{output} is one of the inputs, and would be overwritten. Name another file.")

    from ..sources import fabric_files
    from ..subjects.topology.document import read_baseline
    from ..subjects.topology.naming import read_name_map
    from ..subjects.topology.review import review

    sources = open_inventory(inventory) if inventory else None
    try:
        chosen = {str(host.name) for host in sources.limited_to(limit)} if sources else None
        cabling = fabric_files.read_plan(plan) if plan else None
        earlier = read_baseline(str(baseline), fabric_files.read_text(baseline)) if baseline else None
        lines = fabric_files.read_text(node_name_map).splitlines() if node_name_map else []
        renames = read_name_map(str(node_name_map), lines)
        fabrics = _saved(paths, sources, renames) if paths else _live(sources, limit, renames, interval, timeout, forks)
        reviews = review(fabrics, cabling, earlier)
        try:
            _print(reviews, as_json)
        finally:
            # Also when the reader of standard output, such as head, has left early.
            _write_files(reviews, html, slurm, chosen)
    except InvalidValue as error:
        raise BadInput(str(error)) from error
    raise typer.Exit(ERROR_FOUND if any(each.has_errors for each in reviews) else 0)


def _saved(paths: list[Path], sources: "Sources | None", renames: "Mapping[int, str]") -> list["Fabric"]:
    from ..sources.fabric_files import saved_dumps
    from ..subjects.topology.review import named_fabrics

    owners = {}
    if sources:
        from ..core.cluster import Cluster
        from ..doctor.fabric import port_owners

        owners = port_owners(Cluster(validate_inventory(sources), {}))
        if not owners:
            say("The inventory knows no port GUID, so descriptions name the adapters. Provision once to store them.")
    dumps = list(saved_dumps(paths))
    if not any(dump.fabric.nodes or dump.fabric.other_findings or dump.is_clean_sample for dump in dumps):
        notes = [note for dump in dumps for note in dump.fabric.notes]
        raise BadInput(f"{notes[0] if notes else f'{paths[0]}: it shows no node'}. Give the output of ibnetdiscover.")
    return named_fabrics(dumps, owners, renames)


def _live(
    sources: "Sources | None",
    limit: str | None,
    renames: "Mapping[int, str]",
    interval: float,
    timeout: float,
    forks: int,
) -> list["Fabric"]:
    from ..doctor.examine import cluster_of
    from ..doctor.fabric import add_routing, port_owners, unseen_ports
    from ..runner.logins import login_of
    from ..sources.fabric_live import runner, walk_fabrics
    from ..sources.login import Login
    from ..subjects.topology.review import named_fabrics

    if sources:
        inventory = validate_inventory(sources)
        cluster = cluster_of(over_ssh(sources, limit, dict.fromkeys(inventory.hosts, ()), timeout, forks), inventory)
        tell_failures({name: findings[0] for name, findings in cluster.lost.items() if findings})
        answering = (host for host in sources.limited_to(limit) if host.name in cluster.hosts)
        logins = {str(host.name): login_of(sources, host) for host in answering}
    else:
        cluster = cluster_of([this_host(())])
        logins = {name: Login(name, None) for name in cluster.hosts}
    walk = walk_fabrics(cluster, runner(logins.__getitem__, timeout), interval)
    if not walk.dumps:
        reasons = [f"{place}: {why}" for place, why in walk.failures.items()]
        raise BadInput("\n".join(reasons) or "No host that answered has an InfiniBand port with a link.")
    fabrics = named_fabrics(walk.dumps, port_owners(cluster), renames)
    add_routing(fabrics, cluster)
    fabrics[0].other_findings.extend(filter(None, [unseen_ports(walk, fabrics)]))
    return fabrics


def _print(reviews: list["Review"], as_json: bool) -> None:
    from ..report.fabric_text import fabric_text
    from ..subjects.topology.document import as_json as json_text

    print(json_text(reviews) if as_json else fabric_text(reviews), end="")


def _write_files(
    reviews: list["Review"], html: Path | None, slurm: Path | None, only: "Collection[str] | None"
) -> None:
    if html:
        from ..report.fabric_page import fabric_page

        _write(html, fabric_page(reviews))
    if slurm:
        from ..subjects.topology.model import ADAPTER
        from ..subjects.topology.slurm import as_conf, as_yaml, compute_fabric, slurm_tree

        compute = compute_fabric(reviews)
        _write(slurm, (as_yaml if slurm.suffix.lower() in (".yaml", ".yml") else as_conf)(slurm_tree(compute, only)))
        if len(reviews) > 1:
            say(f"{slurm} has fabric {reviews.index(compute) + 1}, which gives its hosts the most bandwidth.")
        if unnamed := [node.name for node in compute.fabric.of_kind(ADAPTER) if not node.host]:
            say(f"{slurm} lacks the hosts of adapters with no host name: {name_some(unnamed, 1)}. Name them with -i.")


def _write(path: Path, text: str) -> None:
    from ..core.output import write_output

    try:
        write_output(path, text.encode())
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Name another file.") from error
