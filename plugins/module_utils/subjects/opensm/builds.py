"""What only NVIDIA's opensm can do, and the distribution's must not be given."""

from typing import Sequence

from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.ports import Port
from . import codes, rules_file
from .facts import Facts
from .wanted import Wanted

_GET_NVIDIAS = "install NVIDIA's opensm from DOCA-OFED"


def require_capable(facts: Facts, wanted: Wanted, start: Sequence[Port]) -> None:
    """Refuses what only NVIDIA's opensm can do. A running opensm is left on NDR, since a fabric with no SM is worse."""
    if facts.vendor_unit:
        return
    for port in () if wanted.inbox_on_ndr else start:
        if port.name in facts.ndr_ports:
            finding = inbox_on_ndr(port, facts.ndr_ports[port.name])
            raise Refusal(
                finding._replace(fix=f"{finding.fix}; to run it all the same, set rdma_sm_inbox_on_ndr: allow")
            )
    for rule in rules_file.parse_if_ours(wanted.partitions) or ():
        if codes.ALL_VCAS in rule.members:
            seen = f"{rule.name} lists ALL_VCAS, for which the distribution's opensm drops the whole partitions.conf"
            fix = f"list the virtual ports by their GUIDs, or {_GET_NVIDIAS}"
            raise Refusal(Finding("partitions-rejected", WHOLE_HOST, seen, "members that opensm knows", fix))
        if rule.group and rule.group[1] > codes.RATE_CODES[600]:
            seen = f"the IPoIB network of {rule.name} asks for more than 600 Gb/s, which needs NVIDIA's opensm"
            fix = f"lower ipoib.rate, which limits only multicast, or {_GET_NVIDIAS}"
            raise Refusal(Finding("partition-unjoinable", WHOLE_HOST, seen, "at most 600 Gb/s", fix))


def inbox_on_ndr(port: Port, speed: str) -> Finding:
    seen = f"the fabric has {speed} links, on which the distribution's opensm is reported to lose all but small packets"
    fix = f"{_GET_NVIDIAS}, or empty subnet_managers and use a switch's SM, UFM or mlnxsm"
    return Finding("sm-inbox-on-ndr", port.name, seen, "NVIDIA's opensm", fix)
