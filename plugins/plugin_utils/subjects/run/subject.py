"""The faults of a run itself, as opposed to those of a card or a fabric."""

from ....module_utils.maintenance.run_lock import LOCKED, OVERTAKEN
from ...core.subject import Fault, Subject

SUBJECT = Subject(
    name="run",
    faults=(
        Fault(
            "host-unreachable",
            "Ansible could not reach the host, so nothing is known of its ports. The other hosts carry on without it.",
        ),
        Fault(
            "step-failed",
            "A module stopped for a reason outside RDMA, such as a full disk, a missing Python or a refused sudo. "
            "The finding quotes the message. Linkup changes that host no further in this run.",
        ),
        Fault(
            LOCKED,
            "Another run is changing this host or the subnet managers. A run that is refused a lock at its start "
            "changes no host. The lock of a run that was killed expires after rdma_lock_timeout, or at once for a "
            "run from the same controller. It is the file /var/lib/linkup/lock.json.",
        ),
        Fault(
            OVERTAKEN,
            "Another run held the host's lock, or the host booted, between this run's survey and its first change "
            "there. A plan from that survey could undo the other run's work, so it is not applied.",
        ),
        Fault(
            "settings-not-persistent",
            "The host would lose settings at its next boot or driver reload, or get older ones back. "
            "linkup-reapply.service applies them again from /var/lib/linkup/reapply.json, and that file, the unit or "
            "its udev rule is missing or out of date. Run provision.",
        ),
        Fault(
            "reapply-file-unusable",
            "/var/lib/linkup/reapply.json is damaged, or a newer Linkup wrote it. Nothing in it is applied at boot, "
            "and Linkup does not overwrite it. Upgrade Linkup, or delete the file and run provision.",
        ),
    ),
)
