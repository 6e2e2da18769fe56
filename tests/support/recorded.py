"""Hosts in memory on which provision has left its record."""

from ansible_collections.linkup.rdma.plugins.module_utils.devices import port_record
from ansible_collections.linkup.rdma.plugins.module_utils.devices.port_record import PATH, Record
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.link_checks import check_links
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import cluster_of, examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.collected import Collected
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.record_planner import plan_records
from support.hosts import HostBuilder
from support.peers import probe_result
from support.racks import make_rack

COMPUTE, STORAGE = 0x0002C903000000A1, 0x0002C903000000B1


def host_with(*cards, number=0):
    """Each card is a mapping: `slot`, `serial` (for its GUID; by default the slot), `master`, and a port's options."""
    builder = HostBuilder()
    for position, card in enumerate(cards):
        options = dict(card)
        slot, master, prefix = options.pop("slot"), options.pop("master", COMPUTE), options.pop("prefix", None)
        guid = 0x0002C90300100001 + (number << 12) + (options.pop("serial", slot) << 4)
        device = f"mlx5_{position}"
        builder.card(f"0000:4{slot}:00.0", options.pop("pci_id", "15b3:101b"), "mlx5_core")
        builder.port(device, guid=guid, **options)
        if prefix:
            gid = f"/sys/class/infiniband/{device}/ports/1/gids/0"
            builder.text(gid, builder.texts[gid].replace("fe80", prefix))
        if master and options.get("state", "ACTIVE") == "ACTIVE" and "link_layer" not in options:
            said = f"sminfo: sm lid 1 sm guid {master:#x}, activity count 9 priority 15 state 3 SMINFO_MASTER\n"
            builder.output("sminfo", said, f"{device}/1")
    return builder.stack()


def loopback_results(host):
    entries = [{"device": port.device, "port": port.port, "proven": port.is_active} for port, _, _ in host.wanted_ports]
    return [probe_result(entries)]


def record_after_provision(builder, **variables):
    """The text that the real planner has the host write, once the probe has passed each ACTIVE port."""
    rack = make_rack({"node01": builder}, variables)
    rack.hosts["node01"].results.extend(loopback_results(rack.hosts["node01"]))
    plan_records(rack, plan := Plan())
    [step] = plan.steps["record"]["node01"]
    return Record(step.args.ports).text()


def since(before, now, **variables):
    """The host `now`, with the record of a provision that found it as `before`."""
    return now.text(PATH, record_after_provision(before, **variables))


def doctors_report(builder):
    return examine(cluster_of([Collected("node01", builder.evidence())])).hosts["node01"]


def probes_faults(builder):
    """What linkup-probe finds with no arguments, before it moves a byte."""
    survey = builder.survey()
    requests = port_record.implied_requests(survey.record, survey.ports)
    located = port_record.locate(survey.record, survey.ports, requests)
    return list(check_links(survey.cards, survey.ports, requests, located))
