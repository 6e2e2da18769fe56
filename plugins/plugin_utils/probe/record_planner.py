"""Plans the record that provision leaves on each host: the ports that must go on working."""

from collections.abc import Collection, Mapping

from ...module_utils import links
from ...module_utils.port_record import FABRIC, LOOPBACK, RecordedPort
from ...module_utils.probe.recording import INSTALL_PROBE, RECORD_PORTS, needs_probe
from ...module_utils.selection import WantedPort, is_excluded, lists_ports, network_of
from ...module_utils.survey.ports import Port
from ..drivers.planner import STAGE as DRIVERS_STAGE
from ..links.fabrics import masters_of, wrong_fabrics
from ..plan import Plan, Step
from ..rack import Host, Rack
from .crossing import RECORD_MODULE, has_crossed
from .peer_planner import enter_last_play, may_change
from .peers import Entry, before_the_proof
from .planner import STAGE as PROVE_STAGE
from .results import proofs
from .standalone import source_digest

STAGE = "record"


def plan_records(rack: Rack, plan: Plan) -> None:
    if rack.goal != "provision":
        return
    proven = proofs(rack)
    miswired = {(name, finding.subject) for name, finding in wrong_fabrics(rack)}
    entering, unsettled = [], may_change(rack, plan)
    for host in rack.hosts.values():
        survey = host.survey
        if not (survey.ports or plan.has_work(DRIVERS_STAGE, host.name)) or (survey.record and survey.record.problem):
            continue
        if before_the_proof(host).failed or host.results_of(RECORD_MODULE):
            continue
        probed = any(result.stage == PROVE_STAGE for result in host.results)
        own = {port.name: proven.get((host.name, port.name), {}) for port in survey.ports} if probed else None
        ports = _entries(host, own, {port.name for port in survey.ports if (host.name, port.name) in miswired})
        changes = [RECORD_PORTS] if survey.record is None or survey.record.ports != ports else []
        changes += [INSTALL_PROBE] if needs_probe(survey.record, survey.probe_digest, source_digest()) else []
        if changes and survey.ports and (probed or rack.check_mode or not host.wanted_ports):
            options = {"ports": [port._asdict() for port in ports]}
            plan.add(STAGE, host.name, Step(RECORD_MODULE, options, changes, resurvey="never"))
        else:
            for change in changes:
                plan.note(host.name, change)
        if changes or unsettled or not all(wanted.port.is_active for wanted in host.wanted_ports):
            entering.append(host.name)
    enter_last_play(plan, entering)


def _entries(host: Host, proven: Mapping[str, Entry] | None, miswired: Collection[str]) -> list[RecordedPort]:
    """Until the probe has run, `proven` is None, and each ACTIVE port is expected to pass."""
    wanted = {each.port.name: each for each in host.wanted_ports}
    # Virtual functions come and go, and are handed to guests. In a guest they have no parent, and are its cards.
    functions = {card.pci for card in host.survey.cards if card.parent}
    entries = []
    for port in (port for port in host.survey.ports if port.card not in functions):
        if port.name not in wanted:
            requests = host.settings.port_requests
            is_spare = not lists_ports(requests) and not is_excluded(port, requests)
            entries.append(_identified(port)._replace(wanted=None if is_spare else False))
            continue
        recorded = host.recorded.present.get(port.name)
        expected = (recorded.proof if recorded else LOOPBACK) if port.is_active else None
        probe = {"proof": expected, "loopback": not (recorded and recorded.needs_peer)}
        probe = probe if proven is None else proven[port.name]
        entries.append(_wanted_entry(host, wanted[port.name], {} if port.name in miswired else probe))
    return sorted([*entries, *host.recorded.missing], key=lambda entry: (entry.pci or "~", entry.device, entry.port))


def _wanted_entry(host: Host, wanted: WantedPort, probe: Entry) -> RecordedPort:
    """A port with a fault keeps its last good entry, or the fault would become the norm."""
    port, recorded = wanted.port, host.recorded.present.get(wanted.port.name)
    proof, network = probe.get("proof"), network_of(port, host.settings.port_requests)
    entry = _identified(port)._replace(wanted=True, name=host.name_of(port), min_rate=wanted.min_rate, network=network)
    if proof is None or links.link_slow(wanted, recorded) or links.mode_changed(wanted, recorded):
        # With loopback, the next provision crosses the fabric again.
        return recorded._replace(proof=LOOPBACK) if recorded else entry
    return entry._replace(
        link_layer=port.link_layer,
        rate_gbps=port.rate_gbps,
        guid=port.guid,
        master=masters_of(host).get(port.name),
        subnet_prefix=port.subnet_prefix,
        needs_peer=not probe.get("loopback", True),
        proof=FABRIC if has_crossed(host, port) and recorded and recorded.network == network else proof,
    )


def _identified(port: Port) -> RecordedPort:
    return RecordedPort(
        port.device, port.port, port.connector, port.pci, port.card, port.model, port.psid, node_guid=port.node_guid
    )
