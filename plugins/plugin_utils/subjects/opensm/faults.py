"""The findings about subnet managers and partitions."""

from ...core.subject import Fault

_NEEDS_ITS_KEYS = ("ipoib-join-failed", "probe-failed")
_NEEDS_AN_SM = ("pkey-missing", "pkey-unexpected", "ipoib-missing", *_NEEDS_ITS_KEYS)
_NO_SM = ("no-subnet-manager", "sm-not-running")
_OLD_KEYS = ("pkey-missing", "pkey-unexpected")

FAULTS = (
    Fault(
        "guid-unset",
        "The adapter's GUID is zero, so no subnet manager can set its port up. Virtual functions start out so.",
        ("duplicate-guid", *_NO_SM),
    ),
    Fault(
        "duplicate-guid",
        "Two ports have one GUID, from a cloned flash or copied settings of virtual functions. The subnet manager "
        "cannot tell them apart, and gives both the same partitions.",
        ("port-not-activated", *_NO_SM),
    ),
    Fault(
        "vf-sm-no-virtualization",
        "A virtual function has a link and is not ACTIVE. From ConnectX-4 on, only the vendor's subnet manager serves "
        "virtual functions, and only with virtualization switched on.",
        _NO_SM,
    ),
    Fault(
        "umad-missing",
        "ib_umad is not loaded. opensm cannot start without it, and on other hosts the diagnostic tools cannot work.",
        ("sm-bind-failed", *_NO_SM),
    ),
    Fault(
        "sm-no-port",
        "A host that is meant to run opensm has no physical InfiniBand port that it may use. Ethernet ports and "
        "virtual functions cannot hold a subnet manager, and RoCE needs none.",
        ("sm-already-running", "sm-bind-failed"),
    ),
    Fault(
        "sm-already-running",
        "An opensm runs that the packaged unit did not start: by hand, from rc.local or in a container. Or another SM "
        "runs on the host, such as NVIDIA's mlnxsm. Linkup does not end a process that it does not know.",
        ("sm-bind-failed", *_NO_SM),
    ),
    Fault(
        "sm-file-foreign",
        "Someone else wrote opensm.conf or partitions.conf. Carry what it says over to the inventory (linkup "
        "partitions --import does so for partitions), and then let Linkup replace it with rdma_sm_adopt. "
        "A file in /var/lib/linkup that a newer Linkup wrote is never replaced: upgrade.",
        _NO_SM,
    ),
    Fault(
        "partitions-would-open",
        "The fabric has partitions and the inventory names none, as when a variables file is missing. Going on "
        "would join every port to every other, so Linkup refuses. Set rdma_default_partition: full to allow it.",
        _NO_SM,
    ),
    Fault(
        "sm-options-lost",
        "The opensm.conf that rdma_sm_adopt would replace sets options that rdma_sm_options lacks. Losing one could "
        "change the routing, end QoS, or lock opensm out of ports that have an M_Key. The finding lists them.",
        _NO_SM,
    ),
    Fault(
        "sm-inbox-on-ndr",
        "The distributions' opensm is reported to bring NDR fabrics up and then lose packets above about 400 bytes "
        "(linux-rdma/opensm issue 38), and it does not know XDR. Linkup does not start it there without "
        "rdma_sm_inbox_on_ndr: allow. Where it runs, this is a warning, and every run proves the ports across the "
        "switch.",
        _NO_SM,
    ),
    Fault(
        "sm-option-rejected",
        "This host's opensm does not know an option of rdma_sm_options, or would read its value as another. opensm "
        "itself would start all the same, with the default.",
        _NO_SM,
    ),
    Fault(
        "member-guids-unknown",
        "A member of a partition is off, outside --limit or without its driver, and no run has seen its ports yet. "
        "The partitions stay as they are. Only a new fabric is brought up without a member that is dead. For a "
        "partition with ports, Linkup must also know which GUIDs have those names.",
        _NO_SM,
    ),
    Fault(
        "member-not-a-port",
        "A partition lists a card's node GUID. opensm goes by port GUIDs and silently ignores any other.",
    ),
    Fault(
        "pkey-table-full",
        "A port is in more partitions than its P_Key table has slots; opensm would drop some of them.",
        _OLD_KEYS,
    ),
    Fault(
        "partition-unjoinable",
        "A partition's IPoIB network asks for a higher rate or a larger MTU than one of its members has. opensm would "
        "accept that, and the member's interface would never get a carrier.",
        _OLD_KEYS,
    ),
    Fault("partition-no-full-member", "Limited members reach only full ones, so nothing can pass in this partition."),
    Fault(
        "sm-left-out",
        "An SM host is off, has failed or is outside --limit. It would use its old files after a takeover, so "
        "the other SM hosts keep theirs too. On a new fabric they are started all the same, with a warning.",
        _NO_SM,
    ),
    Fault(
        "pkey-readback-failed",
        "After a change, a port's P_Keys were not those of the new partitions.conf. The previous files are back on all "
        "SM hosts. The finding quotes the first ports and the log's last errors.",
        _NO_SM,
    ),
    Fault(
        "sm-restore-failed",
        "A change failed and the previous files were put back, but the fabric could not be shown to follow them. "
        "Check the SM host now: the partitions may not be in force.",
    ),
    Fault(
        "foreign-sm",
        "The master is not one of subnet_managers: a managed switch, UFM, or a host on which Debian's package started "
        "opensm by itself. Its partitions are in force, not the inventory's. Without that group, this is only a note.",
        ("sm-not-running",),
    ),
    Fault(
        "sm-unknown-standby",
        "The fabric's SA knows a subnet manager that is not in subnet_managers, such as a host that left the "
        "inventory, or a switch. It would take over with its own partitions, and give removed members their keys back. "
        "It is a warning if the SA did not answer, so that the standbys could not be checked.",
    ),
    Fault(
        "sm-prefix-differs",
        "This opensm is set to another subnet prefix than its fabric has. When it takes over or restarts, every GID "
        "changes, and connections that use them break.",
    ),
    Fault(
        "subnet-prefix-shared",
        "Two fabrics have one subnet prefix, so MPI libraries take them for one, and try to connect ports that have "
        "no path. Linkup changes the prefix of a live fabric only when asked.",
    ),
    Fault(
        "sm-two-masters",
        "Two master SMs on one fabric overwrite each other's work. They differ in sm_key, or one ignores others.",
        _NEEDS_AN_SM,
    ),
    Fault(
        "partitions-rejected",
        "This opensm's partitions.conf has a syntax error, such as CRLF line ends or a missing semicolon. opensm then "
        "drops the whole file and makes every port a full member of the default partition. A master does so at once, "
        "and a standby when it takes over.",
        ("partitions-edited", "sm-partitions-differ", *_OLD_KEYS),
    ),
    Fault(
        "partitions-edited",
        "This host's partitions.conf was edited or removed after Linkup wrote it. The ports may still be right, "
        "but opensm reads the file at each heavy sweep, and any link that goes up or down starts one.",
        ("sm-partitions-differ",),
    ),
    Fault(
        "partition-not-enforced",
        "A port has more P_Keys than its switch port can hold, so opensm has switched that port's filter off. "
        "The adapters still check keys, but the switch no longer does.",
    ),
    Fault(
        "sm-partitions-differ",
        "A standby has another partitions.conf than the master, or none. All is well until it takes over; then the "
        "keys change, and with no file every port is joined to every other.",
    ),
    Fault(
        "sm-bind-failed",
        "opensm is set up here and could not bind to its port. Its error text is the same for every cause. "
        "The usual cause is the GUID of a card that has been replaced.",
        _NO_SM,
    ),
    Fault(
        "sm-wrong-port",
        "opensm runs on this host, but serves another port. Each fabric, and each back-to-back cable, needs its own.",
        _NO_SM,
    ),
    Fault(
        "no-subnet-manager",
        "No subnet manager serves the port. A new link stays in INIT. One that was set up earlier stays ACTIVE, but "
        "new connections fail and the next link that drops stays down. Even two hosts on one cable need an SM. "
        "On an ACTIVE port it is only a warning if the SM may be alive but silent because of an M_Key.",
        _NEEDS_AN_SM,
    ),
    Fault(
        "port-not-activated",
        "A subnet manager runs and has not brought this port up. Its log says why: a routing engine that does not "
        "fit the fabric, a wrong M_Key, or management packets lost on a bad cable.",
        _NEEDS_AN_SM,
    ),
    Fault(
        "routing-fallback",
        "The routing engine of opensm.conf could not route the fabric, often for one lost cable between switches. "
        "opensm went on with minhop, which can halve the bandwidth and deadlock on credit loops. It tries again at "
        "each change of the fabric. Only a warning where a later engine of the list took over.",
    ),
    Fault(
        "sm-not-running", "A host of subnet_managers runs no opensm. Another SM is master, and has one standby fewer."
    ),
    Fault(
        "pkey-missing",
        "The port lacks a P_Key that the inventory gives it, or has it only as a limited member, so that partition's "
        "traffic is dropped. The change was not deployed, another SM is master, or opensm rejected its file.",
        _NEEDS_ITS_KEYS,
    ),
    Fault(
        "pkey-unexpected",
        "The port can reach more than the inventory allows. 0xffff on every port means that opensm has no "
        "partitions.conf, or has dropped it for a syntax error, and the fabric is open.",
    ),
)
