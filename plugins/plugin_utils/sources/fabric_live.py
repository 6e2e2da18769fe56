"""Takes the dumps of each fabric from one of its hosts. No command changes anything or clears a counter."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ...module_utils.base.commands import Output
from ...module_utils.base.finding import WHOLE_HOST, Finding, Refusal
from ...module_utils.devices.ports import Port
from ...module_utils.evidence.rows import Command
from ...module_utils.subjects.opensm.binding import candidates
from ..core.cluster import Cluster, Host
from ..subjects.links.api import fabrics_of
from ..subjects.opensm.api import sm_hosts
from ..subjects.topology.dumps.dump import Dump
from ..subjects.topology.dumps.merge import guids_of
from ..subjects.topology.dumps.read import read_dumps
from .login import Login

# Each silent node costs a tool several seconds.
TOOL_SECONDS = 600
MOST_FAILURES = 3
MOST_FABRICS = 64
FABRICS_AT_ONCE = 16

# --skip-sl spares the SA one query for each node.
_COUNTERS = ("ibqueryerrors", "--skip-sl")

Run = Callable[[str, Sequence[str]], Output]


class Place(NamedTuple):
    """A port with a link, from which its fabric can be walked."""

    host: str
    port: Port

    def __str__(self) -> str:
        return f"{self.host} {self.port.name}"


class Walk(NamedTuple):
    """`unseen` are the ports that no dump has. `failures` says, for those that were tried, what went wrong."""

    dumps: list[Dump]
    unseen: list[Place]
    failures: dict[Place, str]


def walk_fabrics(cluster: Cluster, run: Run, interval: float) -> Walk:
    """Tries one port of each fabric, and then further ports that no dump has shown yet."""
    waiting, walk = _places(cluster), Walk([], [], {})
    failed, walked = Counter[Hashable](), 0
    while waiting and walked < MOST_FABRICS:
        chosen: dict[Hashable, Place] = {}
        for place, fabric in waiting.items():
            chosen.setdefault(fabric, place)
        with ThreadPoolExecutor(FABRICS_AT_ONCE) as pool:
            results = list(pool.map(lambda place: _dump(place, run, interval), chosen.values()))
        seen: set[int] = set()
        for (fabric, place), result in zip(chosen.items(), results, strict=True):
            del waiting[place]
            if isinstance(result, str):
                failed[fabric] += 1
                walk.failures[place] = result
                walk.unseen.append(place)
            # Two ports that were taken for different fabrics may be on one.
            elif _guid(place) not in seen:
                seen.update(guid for dump in result for guid in guids_of(dump.fabric))
                walked += 1
                walk.dumps.extend(result)
        walk.unseen.extend(place for place, fabric in waiting.items() if failed[fabric] >= MOST_FAILURES)
        walk.unseen[:] = [place for place in walk.unseen if _guid(place) not in seen]
        waiting = {
            p: fabric for p, fabric in waiting.items() if _guid(p) not in seen and failed[fabric] < MOST_FAILURES
        }
    walk.unseen.extend(waiting)
    return walk


def runner(logins: Callable[[str], Login], timeout: float) -> Run:
    """Runs each tool over a connection of its own, so that each output has the whole size limit."""
    from .remote import collect_cluster

    def run(host: str, argv: Sequence[str]) -> Output:
        arguments = tuple(word.replace("{", "{{").replace("}", "}}") for word in argv[1:])
        row = Command(argv[0], (argv[0],), arguments, timeout=TOOL_SECONDS)
        [answer] = collect_cluster([(logins(host), ())], timeout=timeout + TOOL_SECONDS, forks=1, table=[row])
        output = answer.evidence.output(row.name) if answer.evidence else None
        if output is None:
            seen, fix = f"{argv[0]} is not installed", "install infiniband-diags"
            raise Refusal(answer.failure or Finding("step-failed", WHOLE_HOST, seen, "a dump", fix))
        return output

    return run


def _places(cluster: Cluster) -> dict[Place, Hashable]:
    """Each port, with a guess at its fabric. SM hosts come first, since only they should have the M_Key."""
    masters, preferred = fabrics_of(cluster), set(sm_hosts(cluster.inventory))
    hosts = sorted(cluster.hosts.values(), key=lambda host: host.name not in preferred)
    return {
        Place(host.name, _bare(port)): masters.get((host.name, port.name)) or _guess(port)
        for host in hosts
        for port in _usable_ports(host)
    }


def _usable_ports(host: Host) -> list[Port]:
    return [port for port in candidates(host.survey.adapters, (), host.settings.port_requests) if port.has_link]


def _bare(port: Port) -> Port:
    """Without its lists, so that it can be a key."""
    return Port(port.device, port.port, port.connector, guid=port.guid)


def _guess(port: Port) -> Hashable:
    return (port.subnet_prefix, port.sm_lid) if port.is_active else None


def _guid(place: Place) -> int:
    return int(place.port.guid or "0", 16)


def _dump(place: Place, run: Run, interval: float) -> list[Dump] | str:
    """The dumps, or why there are none."""

    def ask(tool: str, *options: str) -> list[Dump]:
        output = run(place.host, [tool, "-C", place.port.device, "-P", str(place.port.port), *options])
        source = f"{tool} on {place}"
        dumps = read_dumps(source, f"{output.stderr}\n{output.stdout}".split("\n"))
        if tool == "ibnetdiscover" and not any(dump.fabric.links for dump in dumps):
            seen = f"ibnetdiscover found no link: {Output(output.status, '', output.stderr).error_text(1)[:200]}"
            fix = "run as root (ansible_become), load ib_umad, and put any M_Key in ibdiag.conf"
            raise Refusal(Finding("step-failed", WHOLE_HOST, seen, "a dump", fix))
        if not dumps:
            dumps = [Dump(source)]
            dumps[0].fabric.notes.append(f"{source} printed nothing of use: {output.error_text(1)[:200]}")
        for dump in dumps:
            dump.viewpoint = str(place)
        return dumps

    try:
        dumps = [*ask("ibnetdiscover"), *ask(*_COUNTERS)]
        next_sample = time.monotonic() + interval
        dumps += ask("iblinkinfo", "-l")
        if interval:
            time.sleep(max(next_sample - time.monotonic(), 0))
            dumps += ask(*_COUNTERS)
    except Refusal as refusal:
        return f"{refusal.finding.seen}. Fix: {refusal.finding.fix}"
    return dumps
