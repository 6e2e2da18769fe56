"""What the probe says of each port, for the report."""

from ..rack import Rack
from .peers import Entry, entries, trials_by_port

# By host and port name.
Proofs = dict[tuple[str, str], Entry]


def proofs(rack: Rack) -> Proofs:
    """At the peer level a port is proven only by bytes that crossed the fabric."""
    trials = trials_by_port(rack)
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
        proof.update(loopback=entry["proven"], peers=peers, proven=any(peer["proven"] for peer in peers))
    return found
