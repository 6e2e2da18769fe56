"""Reads the lines of the kernel's and opensm's logs that bear on RDMA."""

import re
from typing import Dict, List, NamedTuple, Optional, Tuple

from ..evidence.evidence import Evidence
from ..evidence.rows import Command, Texts
from ..evidence.scopes import rdma_functions

KERNEL = "dmesg"
# No row collects these two. They are of a text that someone pasted: whole lines, and what signatures have matched.
PASTED = "pasted"
EXCERPTS = "excerpts"
OPENSM_LOG = "/var/log/opensm.log"

ADDRESS = r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]"
UNASSIGNED = "BAR [0-9].*(no space|failed to assign|can't assign)"
UNSIGNED = "Loading of .*module.* is rejected|unsigned module loading is restricted"

KERNEL_LINES = "|".join(
    (
        "(mlx[45]_(core|ib)|ib_mthca|ib_qib|hfi1|hermon|tavor).*"
        "([Ff]ail|[Aa]bort|[Ee]rror|supported|Cable|limited by|maintenance|firmware version|Missing|MMIO)",
        UNASSIGNED,
        "(version of|Unknown) symbol _*(ib|rdma|uverbs|mlx[45]|backport)_",
        UNSIGNED,
        "multicast join failed|transmit timeout: latency|mlx[45]_(core|en).*TX timeout",
        "mlx[45]_(core|en).*(High temperature|synd 0x|[Hh]ealth|slot is un|cause a leak|was reset|Link (up|down))",
        "@o2ib|IPoIB interface|rpcrdma: |nvmet_rdma: ",
        "nvme[0-9]+: (rdma|Connect rejected|Successfully reconnected|new ctrl|.* for CQE )",
    )
)
# What osm_ucast_mgr.c logs of each attempt to route, and the two events after which that no longer holds.
ROUTING_LINES = (
    "tables configured on all switches|: cannot build (lid matrices|fwd tables)|No routing engine able"
    "|OpenSM [0-9]|Entering STANDBY"
)
OPENSM_LINES = (
    f"{ROUTING_LINES}|ERR (0D01|1B1[12]|2E10|3118|54[02][46C])|[Bb]inding to port|Entering [A-Z]+ state|SUBNET UP"
)
ROUTING = "opensm-routing"
# opensm routes only when the fabric changes, so the line may be far from the log's end, or in a rotated log.
_LAST_ROUTING = f"""
for log in /var/log/opensm*.log $(sed -n 's/^log_file[[:blank:]]*//p' /etc/opensm/opensm.conf* /etc/rdma/opensm.conf*)
do
  [ -f "$log" ] || continue
  for part in "$log" $(ls -t "$log"[.-]*); do
    gzip -dcf < "$part" | tr -d '\\000' | grep -E '{ROUTING_LINES}' | tail -n 1 | grep . && echo "$log" && break
  done
done 2>/dev/null; true
"""

MOST_LINES = 200
LONGEST_LINE = 400

ROWS = (
    Command(KERNEL, ("dmesg",), (), lines=KERNEL_LINES),
    Texts(("/var/log/opensm*.log",), lines=OPENSM_LINES, tail=64 * 1024),
    Command(
        ROUTING,
        ("sh",),
        ("-c", _LAST_ROUTING),
        only_with=("/var/log/opensm*.log", "/etc/opensm/opensm.conf*", "/etc/rdma/opensm.conf*"),
    ),
)


class Logs(NamedTuple):
    """`kernel` has each message once, where it came last. `opensm` has each log file from opensm's last start on,
    and `routing` its last line about routing. `link_losses` counts by PCI address, since the driver last started.
    An excerpt is a line's number, a signature's key and the text that it matched."""

    kernel: Optional[List[str]] = None
    opensm: Optional[Dict[str, List[str]]] = None
    pasted: Optional[List[str]] = None
    routing: Optional[Dict[str, str]] = None
    link_losses: Optional[Dict[str, int]] = None
    excerpts: Optional[List[Tuple[int, str, str]]] = None


def read_logs(evidence: Evidence) -> Logs:
    kernel, pasted = evidence.output(KERNEL), evidence.output(PASTED)
    files = {path: text for path, text in evidence.texts_in("/var/log").items() if "/opensm" in path}
    return Logs(
        kernel=_messages(_without_other_devices(kernel.stdout, evidence)) if kernel and kernel.ok else None,
        opensm={path: _last_run(text) for path, text in files.items()} or None,
        pasted=_messages(pasted.stdout) if pasted else None,
        routing=_last_routing(files, evidence) or None,
        link_losses=(_link_losses(kernel.stdout) or None) if kernel else None,
        excerpts=_excerpts(evidence) or None,
    )


def _link_losses(log: str) -> Dict[str, int]:
    """A driver also reports a link as down when it first opens the port."""
    is_up: Dict[str, bool] = {}
    losses: Dict[str, int] = {}
    for address, event in re.findall(f"({ADDRESS}).*?(firmware version|Link up|Link down)", log):
        if event == "firmware version":
            losses.pop(address, None)
        elif event == "Link down" and is_up.get(address):
            losses[address] = losses.get(address, 0) + 1
        is_up[address] = event == "Link up"
    return losses


def _excerpts(evidence: Evidence) -> List[Tuple[int, str, str]]:
    output = evidence.output(EXCERPTS)
    rows = (row.split(" ", 2) for row in output.stdout.split("\n")[:-1]) if output else ()
    return [(int(line), key, text) for line, key, text in rows]


def _last_routing(files: Dict[str, str], evidence: Evidence) -> Dict[str, str]:
    found = {path: line for path, text in files.items() for line in _lines(text) if re.search(ROUTING_LINES, line)}
    searched = evidence.output(ROUTING)
    lines = _lines(searched.stdout) if searched else []
    return {**found, **dict(zip(lines[1::2], lines[::2]))}


def _without_other_devices(log: str, evidence: Evidence) -> str:
    """Most hosts have bridges whose windows go unassigned."""
    ours = {*rdma_functions(evidence), *re.findall(f"(?:mlx[45]_core|ib_mthca|ib_qib|hfi1).*?({ADDRESS})", log)}
    return "\n".join(
        line for line in _lines(log) if not re.search(UNASSIGNED, line) or ours.intersection(re.findall(ADDRESS, line))
    )


def _lines(text: str) -> List[str]:
    return [line.strip()[:LONGEST_LINE] for line in text.splitlines() if line.strip()]


def _messages(text: str) -> List[str]:
    newest_first: Dict[str, None] = {}
    for line in reversed(_lines(text)):
        newest_first.setdefault(re.sub(r"^(.* kernel: |kern *:\w+ *: |<[0-9]>)?(\[[^]]*\] *)?", "", line))
    return list(newest_first)[:MOST_LINES][::-1]


def _last_run(text: str) -> List[str]:
    lines = _lines(text)
    start = max((number for number, line in enumerate(lines) if re.search("OpenSM [0-9]", line)), default=0)
    return lines[start:][-MOST_LINES:]
