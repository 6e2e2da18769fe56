"""What the probe has proven of each port, for the report and the host's record."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from ....module_utils.base.finding import ERROR
from ....module_utils.subjects.probe.api import ProbedPort
from ...core.cluster import Cluster
from .crossing import insists_on_crossing
from .loopback import probed_ports
from .pairing import Place
from .peer_rules import failed_pairs
from .peers import PeerTest, tests_by_port

Proof = Literal["loopback", "fabric"]


class PortProof(NamedTuple):
    """`tests` are those with peers."""

    place: Place
    probed: ProbedPort
    proof: Proof | None
    tests: Sequence[PeerTest] = ()

    @property
    def proven(self) -> bool:
        return self.proof is not None

    def details(self) -> dict[str, Any]:
        """The report's `probe` of this port."""
        details = self.probed.as_json()
        if details.pop("ready_for_peer", None) is None:
            return details
        peers = [
            {
                **test.partner_of(self.place)._asdict(),
                "partition": None if self.probed.pkeys is None else test.partition,
                "proven": test.passed,
            }
            for test in self.tests
        ]
        return {**details, "loopback": self.probed.proven, "peers": peers, "proven": self.proven}


# By host and port name.
Proofs = dict[tuple[str, str], PortProof]


def proofs(cluster: Cluster) -> Proofs:
    """Loopback does not count after a failure across the fabric."""
    tests = tests_by_port(cluster)
    failures = failed_pairs(cluster) if tests else ()
    blamed = {(host, finding.subject) for host, finding in failures if finding.severity == ERROR}
    found = {}
    for place, port in probed_ports(cluster).items():
        own = tests.get(place, ())
        proof: Proof | None = "loopback" if port.proven else None
        if port.ready_for_peer is not None:
            if any(test.passed for test in own) and (place.host, port.name) not in blamed:
                proof = "fabric"
            elif any(test.failure for test in own) or insists_on_crossing(cluster.hosts[place.host]):
                proof = None
        found[place.host, port.name] = PortProof(place, port, proof, own)
    return found
