"""What GPU hosts add to a run."""

from ...core.stage import Stage
from ...core.subject import Fault, Subject
from .desired import SUBJECT as NAME
from .partitions import partition_is_known
from .plan import STAGE, fixes, plan_gpu
from .rules import gpu_hosts
from .variables import GpuSettings

SUBJECT = Subject(
    name=NAME,
    settings=GpuSettings,
    checks=(partition_is_known,),
    stages=(
        Stage(
            name=STAGE,
            title="Make the rails ready for NCCL and UCX",
            after="ipoib",
            tag="gpu",
            role="gpu",
            about="Lists the rails for NCCL and UCX, and clears ACS if asked, now and at each boot.",
            also_reads=("ports", "roce_qos"),
            plans_again=False,
        ),
    ),
    planners=(plan_gpu,),
    goals=("provision",),
    fixes=fixes,
    cluster_rules=(gpu_hosts,),
    faults=(
        Fault(
            "gpu-not-found",
            "rdma_ports marks rails on this host, and the PCI bus has no GPU. Either the GPUs or their baseboard have "
            "dropped off the bus, or the entry is meant for other hosts.",
        ),
        Fault(
            "acs-needed",
            "rdma_gpu_acs is clear, and something relies on ACS: a device under one of the bridges has virtual "
            "functions or is given to a guest, the host is itself a guest, or it has Data Direct cards. Without ACS, "
            "a guest's device could write to its neighbours. Linkup clears no bridge of this host, and "
            "provision restores those that it has cleared.",
        ),
        Fault(
            "gpudirect-translated",
            "The IOMMU of an x86 host translates the addresses of a GPU or a rail, so their traffic goes through the "
            "processor and is slow, or hangs. Passthrough (iommu=pt) still isolates the devices that guests have.",
        ),
        Fault(
            "gpudirect-not-checked",
            "A Grace host with ConnectX-8 Data Direct needs ACS on for some bridges and off for others. rdma_topo, "
            "from rdma-core, knows which.",
        ),
        Fault(
            "gpu-without-rail",
            "No rail shares a PCIe switch with this GPU. NCCL then copies its data through the host's memory, or "
            "borrows another GPU's rail over NVLink. A card may be missing, in the wrong slot, or without gpu: true. "
            "A virtual machine usually hides its switches, and NCCL needs a topology file there.",
        ),
        Fault(
            "gpu-link-narrow",
            "A PCIe link between a rail and its GPU carries less than the port's rate. It has trained with too few "
            "lanes or too slowly, or the slot was never fast enough.",
        ),
        Fault(
            "gpu-rails-unusable",
            "NCCL cannot use the ports with gpu: true together: they mix InfiniBand and Ethernet, or are more than 32.",
        ),
        Fault(
            "gpu-partition-unusable",
            "NCCL takes one index into the P_Key table for all rails. A rail lacks the partition, has it at another "
            "index, or the rails are in several partitions and rdma_gpu_partition does not choose.",
        ),
        Fault(
            "gpu-settings-wrong",
            "The file of NCCL or UCX does not give the rails as they are now, or has a line of the site's own that "
            "says otherwise. Jobs may then use a storage port, or miss a rail.",
        ),
    ),
)
