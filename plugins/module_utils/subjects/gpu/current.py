"""Gives the settings of NCCL and UCX from the stored rails and their present names. It needs no root."""

from typing import Dict, List, Tuple

from ...base.files import read_text
from ...base.finding import WHOLE_HOST, Finding, InvalidValue
from ...maintenance.reapply.compare import unusable_file
from ...maintenance.reapply.facts import STORED, parse_entries
from .apply import read_host
from .compare import compare, parse_args
from .environment import problems


def current_settings() -> Tuple[Dict[str, str], List[Finding]]:
    entries = parse_entries(read_text(STORED))
    if entries is None:
        raise InvalidValue(str(unusable_file()))
    options = next((entry.options for entry in entries if entry.subject == "gpu"), None)
    if options is None:
        raise InvalidValue("This host has no rails. Give them gpu: true in rdma_ports, and run linkup.rdma.provision.")
    args = parse_args(options)
    facts, ports = read_host()
    difference = compare(facts, ports, args)
    findings = list(problems(facts, difference.rails, args.job))
    if len(difference.rails) < len(args.ports):
        seen, wanted = f"{len(difference.rails)} of the {len(args.ports)} rails are present", "all rails"
        findings.append(Finding("port-not-found", WHOLE_HOST, seen, wanted, "run linkup doctor"))
    return difference.variables, findings
