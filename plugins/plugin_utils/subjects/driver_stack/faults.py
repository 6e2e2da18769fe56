"""The faults of a change of stack."""

from ...core.subject import Fault

_DIFFERS = ("driver-stack-differs",)

FAULTS = (
    Fault(
        "driver-stack-differs",
        "The host has another RDMA stack than rdma_driver names. A change takes a reboot, so provision only prepares "
        "it unless rdma_activation is reboot. linkup.rdma.reboot then makes the change.",
    ),
    Fault(
        "driver-stack-unknown",
        "Linkup cannot tell which packages belong to the host's stack, as after NVIDIA's install script. It could not "
        "put them back after a failure, so it changes nothing.",
        _DIFFERS,
    ),
    Fault(
        "driver-version-unavailable",
        "The repository or the offline package does not have this DOCA version for the host's distribution.",
        _DIFFERS,
    ),
    Fault(
        "driver-repository-failed",
        "The repository does not answer, has no key, or is not signed with the given key. The stack is unchanged.",
        _DIFFERS,
    ),
    Fault(
        "driver-packages-conflict",
        "The simulated change fails, or would remove a package outside the RDMA stack. The stack is unchanged.",
        _DIFFERS,
    ),
    Fault(
        "firmware-updater-required",
        "DOCA's packages cannot be installed without mlnx-fw-updater, which burns each card at once, outside any "
        "canary. The stack is unchanged.",
        _DIFFERS,
    ),
    Fault(
        "firmware-updater-enabled",
        "NVIDIA's openibd runs the firmware updater at each boot. Any reboot may then burn the cards, with no canary.",
    ),
    Fault(
        "driver-build-failed",
        "The test build gave no modules for the running or the next kernel. Usually the kernel is newer than the DOCA "
        "version, or its headers are missing. The stack is unchanged.",
        _DIFFERS,
    ),
    Fault(
        "driver-dependent-module",
        "A module that is built against the RDMA stack, such as Lustre's or nvidia-peermem, cannot be built again for "
        "the new one. The stack is unchanged.",
        _DIFFERS,
    ),
    Fault(
        "driver-change-refused",
        "Something else on the host would not outlive a change of stack, such as an opensm that Linkup did not set up. "
        "The stack is unchanged.",
        _DIFFERS,
    ),
    Fault(
        "driver-change-failed",
        "The change passed its checks and then failed. Linkup put the old stack back, and did not reboot the host.",
        _DIFFERS,
    ),
    Fault(
        "driver-change-unfinished",
        "The host has parts of two stacks: a change was cut off or could not go back, or someone replaced one of "
        "DOCA's packages. The next change of stack finishes the work.",
        ("module-stack-mixed", "modules-missing-for-kernel", "provider-missing", *_DIFFERS),
    ),
    Fault(
        "driver-pending-reboot",
        "The stack's packages were changed, and the run ended before the reboot. New libraries then meet old modules.",
    ),
)
