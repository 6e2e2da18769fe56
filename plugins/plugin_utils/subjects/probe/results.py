"""What the probe says of each port, for the report and the host's record."""

from ....module_utils.base.finding import ERROR
from ....module_utils.devices.port_record import FABRIC, LOOPBACK
from ...core.cluster import Cluster
from .crossing import insists_on_crossing
from .peer_rules import failed_pairs
from .peers import Entry, entries, trials_by_port

# By host and port name.
Proofs = dict[tuple[str, str], Entry]


def proofs(cluster: Cluster) -> Proofs:
    """Each has a `proof`: fabric, loopback or None. Loopback does not count after a failure across the fabric."""
    trials = trials_by_port(cluster)
    blamed = {(host, finding.subject) for host, finding in failed_pairs(cluster) if finding.severity == ERROR}
    found = {}
    for place, entry in entries(cluster).items():
        found[place.host, place.port_name] = proof = {**entry, "proof": LOOPBACK if entry["proven"] else None}
        if proof.pop("ready_for_peer", None) is None:
            continue
        own = trials.get(place, ())
        if any(trial.passed for trial in own) and (place.host, place.port_name) not in blamed:
            proof["proof"] = FABRIC
        elif any(trial.failure for trial in own) or insists_on_crossing(cluster.hosts[place.host]):
            proof["proof"] = None
        peers = [
            {
                **trial.partner_of(place)._asdict(),
                "partition": trial.partition if "pkeys" in entry else None,
                "proven": trial.passed,
            }
            for trial in own
        ]
        proof.update(loopback=entry["proven"], peers=peers, proven=proof["proof"] is not None)
    return found
