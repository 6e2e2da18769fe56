"""Plans the record that provision leaves on each host: the ports that must go on working."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ....module_utils.devices import links
from ....module_utils.devices.port_record import FABRIC, LOOPBACK, RecordedPort
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import WantedPort, is_excluded, lists_ports
from ....module_utils.subjects.probe.api import RECORD, RecordArgs
from ....module_utils.subjects.probe.facts import PROBE_FACTS
from ....module_utils.subjects.probe.recording import INSTALL_PROBE, RECORD_PORTS, needs_probe
from ...core.cluster import Cluster, Host
from ...core.plan import Plan, Step
from ..cabling.api import far_end_of
from ..drivers.api import DRIVERS_STAGE
from ..links.api import masters_of, wrong_fabrics
from .crossing import has_crossed
from .loopback import RECORD_STAGE, STAGE, Probed, is_proof, probed_hosts
from .peer_planner import enter_last_play
from .plan import may_change
from .rails import probed_network
from .results import Proofs, proofs
from .standalone import SOURCE_DIGEST


class Working(NamedTuple):
    """A port in which the probe found no fault of its own. It may have `failed` with a peer, or have had none."""

    proof: str | None
    needs_peer: bool = False
    failed: bool = False


def plan_records(cluster: Cluster, plan: Plan) -> None:
    if cluster.goal != "provision":
        return
    proven, probes = proofs(cluster), probed_hosts(cluster)
    miswired = {(name, finding.subject) for name, finding in wrong_fabrics(cluster)}
    entering, is_changing = [], may_change(cluster, plan)
    for host in cluster.hosts.values():
        survey = host.survey
        if not (survey.ports or plan.has_work(DRIVERS_STAGE, host.name)) or (survey.record and survey.record.problem):
            continue
        if any(result.failed and not is_proof(result) for result in host.results) or host.results_of(RECORD):
            continue
        probed = probes.get(host.name)
        if probed and not (probed.is_final or (probed.is_early and not plan.has_work(STAGE, host.name))):
            probed = None
        working = _as_probed(host, probed, proven) if probed else _as_expected(host)
        ports = _entries(host, {name: each for name, each in working if (host.name, name) not in miswired})
        changes = [RECORD_PORTS] if survey.record is None or survey.record.ports != ports else []
        install = needs_probe(survey.record, PROBE_FACTS.of(survey).digest, SOURCE_DIGEST)
        changes += [INSTALL_PROBE] if install else []
        if changes and survey.ports and (probed or cluster.check_mode or not host.wanted_ports):
            plan.add(RECORD_STAGE, host.name, Step(RECORD, RecordArgs(ports, install), changes, resurvey="never"))
        else:
            for change in changes:
                plan.note(host.name, change.text)
        if changes or is_changing or not all(wanted.port.is_active for wanted in host.wanted_ports):
            entering.append(host.name)
    enter_last_play(plan, entering)


def _as_probed(host: Host, probed: Probed, proven: Proofs) -> Iterator[tuple[str, Working]]:
    warned = {finding.subject for finding in probed.findings if finding.code == "probe-needs-peer"}
    for name, port in probed.ports.items():
        if port.proven or port.ready_for_peer or name in warned:
            _, _, proof, tests = proven[host.name, name]
            yield (
                name,
                Working(proof or (LOOPBACK if port.proven else None), not port.proven, not proof and bool(tests)),
            )


def _as_expected(host: Host) -> Iterator[tuple[str, Working]]:
    """Until the probe has run, each ACTIVE port is expected to pass."""
    for port, _, _ in host.wanted_ports:
        recorded = host.recorded.present.get(port.name)
        if port.is_active:
            yield port.name, Working(recorded.proof, recorded.needs_peer) if recorded else Working(LOOPBACK)


def _entries(host: Host, working: Mapping[str, Working]) -> list[RecordedPort]:
    wanted = {each.port.name: each for each in host.wanted_ports}
    # Virtual functions come and go, and are handed to guests. In a guest they have no parent, and are its cards.
    functions = {card.pci for card in host.survey.cards if card.parent}
    entries, updated = [], []
    for port in (port for port in host.survey.ports if port.card not in functions):
        if port.name in host.recorded.displaced:
            entries.append(host.recorded.displaced[port.name])
            continue
        if port.name not in wanted:
            requests = host.settings.port_requests
            is_spare = not lists_ports(requests) and not is_excluded(port, requests)
            entries.append(_identified(port)._replace(wanted=None if is_spare else False))
            continue
        entries.append(_with_far_end(host, port, _wanted_entry(host, wanted[port.name], working.get(port.name))))
        if (recorded := host.recorded.present.get(port.name)) and recorded.name == entries[-1].name:
            updated.append((recorded, entries[-1]))
    masters = _successors([(then.master, now.master) for then, now in updated], set(masters_of(host).values()))
    prefixes = _successors(
        [(then.subnet_prefix, now.subnet_prefix) for then, now in updated],
        {port.subnet_prefix for port in host.survey.ports},
    )
    entries = [
        entry._replace(
            master=masters.get(entry.master, entry.master),
            subnet_prefix=prefixes.get(entry.subnet_prefix, entry.subnet_prefix),
        )
        for entry in (*entries, *host.recorded.missing)
    ]
    return sorted(entries, key=lambda entry: (entry.pci or "~", entry.device, entry.port))


def _successors(
    changes: Sequence[tuple[str | None, str | None]], in_use: Collection[str | None]
) -> dict[str | None, str | None]:
    """A port that is down follows the others to a new master or prefix, or it would seem miswired once repaired."""
    return {then: now for then, now in changes if then and now and then != now and then not in in_use}


def _wanted_entry(host: Host, wanted: WantedPort, working: Working | None) -> RecordedPort:
    port, recorded = wanted.port, host.recorded.present.get(wanted.port.name)
    network = probed_network(host, port)
    entry = _identified(port)._replace(wanted=True, name=host.name_of(port), min_rate=wanted.min_rate, network=network)
    if working is None or links.link_slow(wanted, recorded) or links.mode_changed(wanted, recorded):
        return _last_good(recorded, wanted) if recorded else entry
    proof = FABRIC if has_crossed(host, port) else working.proof
    if recorded and working.failed:
        return _last_good(recorded, wanted)
    if recorded and recorded.guid == port.guid and proof is None:
        proof = recorded.proof
    return entry._replace(
        link_layer=port.link_layer,
        rate_gbps=port.rate_gbps,
        guid=port.guid,
        master=masters_of(host).get(port.name) or (recorded.master if recorded and port.is_infiniband else None),
        subnet_prefix=port.subnet_prefix,
        needs_peer=working.needs_peer,
        proof=proof,
        ever_crossed=proof == FABRIC or bool(recorded and recorded.ever_crossed and recorded.network == network),
    )


def _with_far_end(host: Host, port: Port, entry: RecordedPort) -> RecordedPort:
    """A port that has failed keeps its last good entry, since its cable may now be in the wrong switch port."""
    end = far_end_of(host, port)
    if end is None or entry.switch:
        return entry
    return entry._replace(switch=end.switch, switch_port=end.switch_port, switch_id=end.switch_id)


def _last_good(recorded: RecordedPort, wanted: WantedPort) -> RecordedPort:
    """A fault must not become the norm. With loopback, the next provision crosses the fabric again.

    A min_rate that asks for more is taken, so that linkup-probe fails the port as the playbooks do.
    """
    is_stricter = (wanted.min_rate or 0) > (recorded.rate_gbps or 0)
    min_rate = wanted.min_rate if is_stricter else recorded.min_rate
    return recorded._replace(proof=recorded.proof and LOOPBACK, min_rate=min_rate)


def _identified(port: Port) -> RecordedPort:
    return RecordedPort(
        port.device, port.port, port.connector, port.pci, port.card, port.model, port.psid, node_guid=port.node_guid
    )
