"""The faults that only an image can have."""

from ...core.subject import Fault, Subject

SUBJECT = Subject(
    name="image",
    faults=(
        Fault(
            "stack-unsupported",
            "MLNX_OFED or DOCA has replaced the kernel's RDMA core and has no driver for this card. MLNX_OFED 5.1 "
            "dropped ConnectX-3 and Connect-IB; the distribution's own stack still drives them.",
            ("modules-missing-for-kernel", "rdma-driver-not-loaded"),
        ),
        Fault(
            "libibverbs-missing",
            "The image has no libibverbs.so.1, through which every RDMA program reaches the card.",
            ("provider-missing",),
        ),
        Fault(
            "cloned-opensm-guid",
            "The image binds opensm to a port GUID. That port is in one host; on all others opensm finds no port.",
        ),
        Fault(
            "cloned-opensm-cache",
            "The image contains the LIDs and M_Keys that opensm assigned on another fabric, and opensm trusts them.",
        ),
        Fault(
            "cloned-opensm-enabled",
            "Every host made from the image would start a subnet manager, and any may become the master with the "
            "image's partitions. On Debian, installing opensm enables it. If the image is for the subnet managers, "
            "add --subnet-manager.",
        ),
        Fault("cloned-ipoib-address", "The image has a fixed IPoIB address, so all its hosts would use that address."),
        Fault(
            "cloned-linkup-state",
            "The image contains Linkup's record of one host's cards and unfinished work. On a clone, Linkup would "
            "read it as the clone's own record.",
        ),
        Fault(
            "image-partly-read",
            "The image is a directory, and the user who checked it may not read some of its settings. A tar or a "
            "squashfs of it can be read whole by anyone.",
        ),
        Fault(
            "image-not-proven",
            "This is not a fault. With rdma_cards, provision prepares an image. It neither looks for a card nor "
            "proves one.",
        ),
        Fault(
            "image-boot-failed",
            "Under --boot the image's kernel, its init or its RDMA modules failed. The finding quotes the console.",
        ),
        Fault(
            "image-boot-unknown",
            "This is not a fault. The --boot test cannot run with this image, most often because its kernel has no "
            "Soft-RoCE. The finding says why.",
        ),
    ),
)
