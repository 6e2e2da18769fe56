"""What the probe says of each port, for the report."""

from ...module_utils.finding import ERROR
from ..rack import Rack
from .peer_rules import failed_pairs
from .peers import Entry, entries, trials_by_port

# By host and port name.
Proofs = dict[tuple[str, str], Entry]


def proofs(rack: Rack) -> Proofs:
    """At the peer level a port is proven only by bytes that crossed the fabric."""
    trials = trials_by_port(rack)
    blamed = {(host, finding.subject) for host, finding in failed_pairs(rack) if finding.severity == ERROR}
    found = {}
    for place, entry in entries(rack).items():
        found[place.host, place.port_name] = proof = dict(entry)
        if proof.pop("ready_for_peer", None) is None:
            continue
        peers = [
            {
                **trial.partner_of(place)._asdict(),
                "partition": trial.partition if "pkeys" in entry else None,
                "proven": trial.passed,
            }
            for trial in trials.get(place, ())
        ]
        proven = any(peer["proven"] for peer in peers) and (place.host, place.port_name) not in blamed
        proof.update(loopback=entry["proven"], peers=peers, proven=proven)
    return found
