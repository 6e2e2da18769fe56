"""The proof that each port carries RDMA: on loopback, then across the fabric, and its record on the host."""

from ...core.cluster import Goal
from ...core.pending import RolloutHooks
from ...core.stage import Stage
from ...core.subject import Fault, Subject
from . import peer_rules, rules
from .canary import plan_crossing, proof_step
from .loopback import STAGE, is_proof
from .peer_planner import PLAY, plan_peers
from .plan import plan_probes, quick_probe
from .record_planner import plan_records
from .variables import ProbeSettings

_GOALS: tuple[Goal, ...] = ("provision", "validate", "reboot")
_NO_PROOF = ("probe-failed",)

SUBJECT = Subject(
    name="probe",
    settings=ProbeSettings,
    stages=(
        Stage(
            name=STAGE,
            title="Prove each port",
            after="ipoib",
            goals=_GOALS,
            tag="prove",
            role="prove",
            plans_again=False,
            fails_on="any-error",
        ),
        Stage(
            name=PLAY,
            title="Prove the ports across the fabric, and record them",
            after=STAGE,
            goals=_GOALS,
            tag="prove",
            role="prove",
            tasks="peers",
            fails_on="any-error",
        ),
    ),
    ahead=quick_probe,
    is_proof=is_proof,
    rollout=RolloutHooks(proof=proof_step),
    planners=(plan_crossing,),
    last_planners=(plan_probes, plan_peers, plan_records),
    cluster_rules=(
        rules.ports_left_out,
        rules.early_findings,
        rules.slower_than_similar_ports,
        peer_rules.failed_pairs,
        peer_rules.differing_mtus,
    ),
    faults=(
        Fault(
            "userspace-mismatch",
            "libibverbs, its provider and the kernel's driver do not fit together. The provider refuses the kernel's "
            "ABI, or a request that the probe set up correctly comes back as invalid (status 9). This follows mixing "
            "MLNX_OFED with the distribution's packages, or a container whose libraries are far from the host's.",
            ("provider-missing", *_NO_PROOF),
        ),
        Fault(
            "roce-gid-unusable",
            "A RoCE port takes its addresses from its network interface, and that has no routable IP address. "
            "Programs then fail to connect, or time out on a link-local one.",
            _NO_PROOF,
        ),
        Fault(
            "data-corrupted",
            "A transfer reported success and delivered other bytes than were sent. The link's checksums do not cover "
            "the card, its PCIe slot or the host's memory, so suspect those. Run no job on the host.",
        ),
        Fault(
            "probe-failed",
            "No verified bytes went through the port, and no lower fault explains it. The finding names the call or "
            "the completion status; the driver usually says more in dmesg.",
            ("probe-hung", "probe-needs-peer", "probe-slow", "peer-unreachable", "peer-not-found"),
        ),
        Fault(
            "probe-hung",
            "A call into libibverbs did not return before the deadline, and the probe's process was killed. The "
            "card's firmware has stopped answering, or the provider does not fit the driver.",
        ),
        Fault(
            "probe-crashed",
            "The probe's process died inside libibverbs or its provider, as any RDMA program on the host would.",
        ),
        Fault(
            "probe-needs-peer",
            "Two limited members of a partition may not talk, so a port that is a full member of none cannot talk to "
            "itself. It opened, but no bytes were moved. A run that also has a full member proves it. "
            "Likewise, most kernels keep a RoCE port in a VRF from reaching its own address.",
        ),
        Fault(
            "probe-slow",
            "The port moves bytes correctly, but at less than 75% of what its link and slot allow, or 80% of what "
            "similar ports reach. Unless a job was using it, suspect the IOMMU, PCIe ACS or power saving.",
        ),
        Fault(
            "mtu-mismatch",
            "Hosts on one RoCE network have different MTUs, or the path between two ports passes small packets and "
            "drops full ones. Pings and small messages work, and jobs time out.",
        ),
        Fault(
            "roce-wrong-rail",
            "A host with several interfaces in one network answered ARP for one of them from another. RDMA packets "
            "then reach the wrong card, which drops them. Linux does this by default, and rdma_roce stops it.",
            ("peer-unreachable", "peer-not-found"),
        ),
        Fault(
            "roce-no-route",
            "A rail cannot reach another network. RDMA needs a route through the rail's own interface, so a default "
            "route on another does not help. As a warning, the hosts have their routes and each rail works, but the "
            "switches do not route between two rails, so a job that crosses rails fails.",
            ("peer-unreachable", "peer-not-found"),
        ),
        Fault(
            "roce-dscp-rewritten",
            "Packets arrived with another DSCP than they were sent with, so PFC and ECN no longer protect them. "
            "A switch port that does not trust DSCP usually sets it to 0.",
        ),
        Fault(
            "roce-wrong-priority",
            "The card's counters show the probe's packets on another priority than rdma_roce_qos gives them. The card "
            "trusts the VLAN tag and not the DSCP, or maps that DSCP to another priority.",
        ),
        Fault(
            "roce-packet-loss",
            "Of 200 small packets sent to a peer and back, some were lost: 2 give a warning, and 6 an error. RDMA "
            "sends them again, so jobs run slowly. Unless the finding names a card, look at the switches.",
        ),
        Fault(
            "peer-unreachable",
            "The port is ACTIVE and gets no answer across the fabric. It is an error on a port that reached no "
            "partner, and a warning if only one pair failed, which points at the switches between them.",
        ),
        Fault(
            "peer-not-found",
            "At the peer level the port had no partner, so it is not proven across the fabric. A partner is a "
            "working port of another host in the run, on the same network and in a partition that lets them talk.",
        ),
    ),
)
