"""The subject topology. `linkup fabric` runs its checks, so a playbook's run pays nothing for it."""

from ...core.subject import Fault, Subject

SUBJECT = Subject(
    name="topology",
    faults=(
        Fault(
            "cable-missing",
            "The cabling plan or the baseline has a cable, and its port has no link. The cable is loose or broken, or "
            "the host is off. A partial dump never gives this finding.",
        ),
        Fault(
            "cable-miswired",
            "A cable is in another port than in the cabling plan or the baseline. Cables that have changed places are "
            "one finding, and its fix says which end to move where.",
        ),
        Fault("cable-unexpected", "A cable joins two ports that the cabling plan or the baseline leaves free."),
        Fault(
            "rail-crossed",
            "Two cables of one host are on each other's rail. Everything works, but that host's traffic crosses the "
            "spines where the other hosts' stays on one leaf, which slows every collective job that includes it.",
        ),
        Fault(
            "fabric-irregular",
            "Some cables break the pattern that the others follow: an uplink is missing or misplaced, or a host is "
            "cabled unlike its neighbours. That may be by design, so it is never an error. Give --plan for certainty.",
        ),
        Fault(
            "switch-unreachable",
            "A switch does not answer management queries, or a planned switch is not on the fabric. All behind it is "
            "left out. A switch with an M_Key looks the same. It is a warning where the silent node may be a host.",
        ),
        Fault(
            "fabric-partial",
            "A part of the fabric was not checked: a dump was cut short, a tool read nothing, or a part of the cabling "
            "plan fits no port. The diagnostic tools exit with 0 in all these cases.",
        ),
    ),
)
