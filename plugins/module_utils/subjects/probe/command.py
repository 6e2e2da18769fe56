"""The probe as a command, for a job prolog or a health check. It needs only the standard library."""

import argparse
import json
import os
import sys
from typing import Any, Dict, List, Sequence

from ...base.finding import ERROR, WARNING, InvalidValue
from ...base.plain import plain, printable
from ...devices.port_options import parse_port_number
from ...devices.port_record import LOOPBACK
from ...devices.selection import Match, PortRequest
from .host import BANDWIDTH, DEFAULT_TIMEOUT, QUICK, SOAK, Proof, Proofs, Settings, probe_host

ERROR_FOUND, BAD_INPUT, INTERRUPTED = 1, 2, 130
_PORT_FIELDS = ("device", "port", "pci", "guid", "state", "link_layer", "rate_gbps", "firmware", "psid", "model")


def make_parser(program: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        program,
        description="Move verified bytes through this host's RDMA ports.",
        epilog="Exit status: 0 no error found, 1 an error found, 2 bad usage or input.",
        # With no width, each argument that is added would import shutil to ask the terminal.
        formatter_class=lambda prog: argparse.HelpFormatter(prog, width=100),
    )
    add = parser.add_argument
    add(
        "ports",
        nargs="*",
        metavar="DEVICE[/PORT]",
        help="the ports that must work (default: those that provision recorded, or else all with a link)",
    )
    add("--level", type=str.lower, choices=(QUICK, BANDWIDTH, SOAK), default=QUICK, help="default: quick")
    add("--duration", type=float, metavar="SECONDS", help="how long to stream (default: 2, or 60 for a soak)")
    add("--wait", type=float, default=0, metavar="SECONDS", help="for the ports to become ACTIVE (default: 0)")
    add("--timeout", type=float, default=DEFAULT_TIMEOUT, metavar="SECONDS", help="for a hang (default: %(default)s)")
    add("--user", help="who root probes as (default: nobody)")
    add("--json", action="store_true", help="print the report as JSON")
    add("--prometheus", metavar="FILE", help="also write the metrics, for node_exporter's textfile collector")
    return parser


def run(arguments: argparse.Namespace) -> int:
    """The probe keeps its caller's memlock limit, since in a prolog that is the limit which jobs will inherit."""
    try:
        settings = Settings(arguments.level, arguments.duration, arguments.timeout, arguments.user)
        proofs = probe_host([_request(text) for text in arguments.ports], arguments.wait, settings)
    except InvalidValue as error:
        print(printable(str(error)), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    print(json.dumps(_report(proofs), indent=2) if arguments.json else "\n".join(map(printable, _lines(proofs))))
    try:
        if arguments.prometheus:
            _write_metrics(arguments.prometheus, proofs, arguments.timeout)
    except OSError as error:
        print(
            printable(f"{arguments.prometheus}: {error.strerror}; name a file that this user may write"),
            file=sys.stderr,
        )
        return BAD_INPUT
    return ERROR_FOUND if _verdict(proofs) == "failed" else 0


def main(argv: Sequence[str]) -> int:
    return run(make_parser(os.path.basename(argv[0])).parse_args(argv[1:]))


def _request(text: str) -> PortRequest:
    device, separator, number = text.strip().replace(":", "/").partition("/")
    return PortRequest(Match(device=(device,), port=(parse_port_number(number),) if separator else ()))


def _verdict(proofs: Proofs) -> str:
    severities = {finding.severity for finding in proofs.findings}
    return "failed" if ERROR in severities else "warning" if WARNING in severities else "ok"


def _report(proofs: Proofs) -> Dict[str, Any]:
    ports = [
        {
            **{name: getattr(target.port, name) for name in _PORT_FIELDS},
            "proven": entry["proven"],
            "proof": LOOPBACK if entry["proven"] else None,
            "probe": entry,
        }
        for target, entry, _ in proofs.ports
    ]
    host = {"verdict": _verdict(proofs), "ports": ports, "findings": plain(proofs.findings)}
    return {"format": 1, "hosts": {os.uname().nodename: host}}


def _write_metrics(path: str, proofs: Proofs, timeout: float) -> None:
    from .metrics_file import write_metrics  # Only here, to keep the probe's start quick.

    write_metrics(path, _report(proofs), [proof.target.port for proof in proofs.ports], timeout)


def _lines(proofs: Proofs) -> List[str]:
    """Errors come first, so that the first line can serve as the reason for draining a node."""
    findings = sorted(proofs.findings, key=lambda finding: finding.severity != ERROR)
    return [*(f"{finding.severity} {finding}" for finding in findings), *map(_summary, proofs.ports)]


def _summary(proof: Proof) -> str:
    entry = proof.entry
    if not entry["proven"]:
        return f"{proof.target.port.name} not proven"
    speed = f", {entry['bandwidth_gbps']:.3g} Gb/s" if "bandwidth_gbps" in entry else ""
    how = f"{LOOPBACK}, {entry['transport']}, MTU {entry['mtu']}{speed}"
    return f"{proof.target.port.name} proven: {', '.join(entry['operations'])} ({how})"
