"""What virtual functions add to a run."""

from ....module_utils.subjects.sriov.facts import TOPIC
from ...core.pending import RolloutHooks
from ...core.stage import Stage
from ...core.subject import Fault, Subject
from . import canary, checks, plan, rules
from .obstacles import objections_to_vfs

SUBJECT = Subject(
    name="sriov",
    checks=(checks.partitions_are_known, checks.virtualization_is_not_disabled),
    topics=lambda settings: [TOPIC] if any(entry.vfs for entry in settings.ports) else [],
    stages=(
        Stage(
            name=plan.STAGE,
            title="Make the virtual functions",
            after="opensm-restore",
            tag="sriov",
            role="sriov",
            about="Runs M(linkup.rdma.sriov) for the entries of O(rdma_ports) that have C(vfs), and has each host "
            "make its VFs again at boot. The role firmware raises the card's limit, and opensm sets the partitions.",
            also_reads=("vfs_in_use",),
        ),
    ),
    planners=(plan.plan_vfs,),
    guards={"vfs": objections_to_vfs},
    rollout=RolloutHooks(pending=plan.replacements, results=canary.results),
    fixes=plan.fixes,
    cluster_rules=(rules.wrong_vfs,),
    faults=(
        Fault(
            "vf-in-use",
            "A new number of VFs removes all that the port has, and a new GUID or MAC binds a VF's driver again. "
            "A guest, a container or a process is using one of them, so nothing was changed.",
            ("vfs-mismatch",),
        ),
        Fault(
            "vfs-mismatch",
            "A port has another number of VFs than rdma_ports says, or a VF lacks its GUID, MAC, link policy or "
            "driver. After a boot, the journal of linkup-reapply.service says why.",
        ),
        Fault(
            "iommu-missing",
            "VFs with bind: false are meant for virtual machines, and those need the IOMMU. Containers do not.",
        ),
    ),
)
