"""What the subject drivers adds to a run."""

from ...core.stage import Stage
from ...core.subject import Fault, Subject
from . import forecast, rules
from .plan import STAGE, plan_drivers
from .variables import DriverSettings

_NO_DRIVER = ("rdma-driver-not-loaded",)
_NO_STACK = ("rdma-driver-not-loaded", "provider-missing", "memlock-low")

SUBJECT = Subject(
    name="drivers",
    settings=DriverSettings,
    is_image=lambda settings: bool(DriverSettings.of(settings).cards),
    stages=(Stage(name=STAGE, title="Install and load the drivers", after="kernel", tag="drivers", role="drivers"),),
    planners=(plan_drivers,),
    brings_up=forecast.brings_up,
    fixes=forecast.fixes,
    host_rules=(
        rules.no_card,
        rules.cards_without_devices,
        rules.skipped_ports,
        rules.verbs_unusable,
        rules.rdma_cm_missing,
        rules.memlock_low,
    ),
    faults=(
        Fault(
            "adapter-not-found",
            "No RDMA card is on the PCI bus. It is badly seated, its slot is off, or it was not passed into the guest.",
            _NO_STACK,
        ),
        Fault(
            "pci-resources-unassigned",
            "The BIOS and the kernel found no room in the address space for the card's memory windows, so its driver "
            "cannot start. If only the virtual functions lack theirs, the card works and this is a warning.",
            ("driver-probe-failed",),
        ),
        Fault(
            "os-unsupported",
            "Linkup installs on Debian, Ubuntu, EL 7 or later, and SUSE. It changes nothing on any other system. "
            "linkup doctor also reads ESXi and illumos, and rdma_port_guids makes such a host a partition's member.",
            _NO_STACK,
        ),
        Fault(
            "package-install-failed",
            "The package manager could not install what the host needs. The finding quotes its error text.",
            ("modules-missing-for-kernel", *_NO_STACK),
        ),
        Fault(
            "device-names-conflict",
            "rdma_device_names asks for one kind of name, and the site's own udev rule gives the other. Linkup does "
            "not replace that rule. Or persistent names are asked for, and the host's rdma-core cannot rename devices.",
        ),
        Fault(
            "port-skipped",
            "A note: a port has a link, and Linkup leaves it out by default. It looks like a management port, has RoCE "
            "switched off, or is in switchdev mode. The verdict says nothing about this port.",
        ),
        Fault(
            "modules-missing-for-kernel",
            "The kernel has no driver for the card. This follows a kernel upgrade without its extra-modules package "
            "or DKMS build, and is normal for cloud kernels and for cards that a distribution has dropped.",
            _NO_DRIVER,
        ),
        Fault(
            "module-stack-mixed",
            "Modules of MLNX_OFED or DOCA and of the kernel are mixed, and disagree about their symbols.",
            _NO_DRIVER,
        ),
        Fault(
            "module-signature-rejected",
            "Secure Boot refuses a module that is not signed with an enrolled key. Enrolling one needs the console.",
            _NO_DRIVER,
        ),
        Fault(
            "driver-probe-failed",
            "The driver is loaded and gave up on the card, often because driver and firmware are too far apart.",
            _NO_DRIVER,
        ),
        Fault(
            "rdma-driver-not-loaded",
            "The card is on the bus and its RDMA driver is not loaded: nothing loads it, a file in modprobe.d blocks "
            "it, or the initramfs holds only its Ethernet half.",
            ("port-not-found", "device-renamed", "uverbs-missing", "umad-missing", "sm-bind-failed", "ipoib-missing"),
        ),
        Fault(
            "uverbs-missing",
            "The port shows in sysfs and ibstat, but programs cannot open it: ib_uverbs or its device node is missing.",
            ("provider-missing", "rdma-cm-missing", "probe-failed"),
        ),
        Fault(
            "provider-missing",
            "libibverbs lacks the plug-in for this card, so programs say that no device was found although the port "
            "is ACTIVE. On Debian, installing rdma-core does not bring it.",
            ("probe-failed",),
        ),
        Fault("device-permission", "Ordinary users may not open the verbs device node.", ("probe-failed",)),
        Fault(
            "rdma-cm-missing",
            "rdma_ucm is not loaded, so programs that connect by IP address fail. Others work.",
        ),
        Fault(
            "memlock-low",
            "RDMA pins its buffers, and the memlock limit caps them. Small tests pass and real jobs fail with "
            "'Cannot allocate memory'. Services ignore limits.conf, and root ignores the limit. "
            "A running slurmd, pbs_mom, containerd or kubelet keeps its old limit until it is restarted.",
            ("probe-failed",),
        ),
    ),
)
