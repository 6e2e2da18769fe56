"""The steps of one host's turn in a rollout."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils.activation.compare import pending_on
from ...module_utils.activation.links import is_linked
from ...module_utils.finding import ERROR
from ...module_utils.firmware.options import MANUAL, REBOOT
from ...module_utils.outcome import Outcome
from ...module_utils.selection import PortRequest, wanted_ports
from ...module_utils.survey.ports import Port
from ...module_utils.survey.reader import Survey
from ..plan import Step
from ..rack import Host
from .trials import Entry, Ledger, Trial
from .work import Work, flashable

INTERRUPTED = "rollout-interrupted"
# The key under which a step's result keeps the findings of a guard that refused.
REFUSED = "refused"


@dataclass(frozen=True, kw_only=True)
class Burning(Step):
    """The host is the canary of the trials in `canary_of`, and follows one for those in `released`."""

    diffs: list[dict[str, str]]
    ledger: Ledger
    entry: Entry
    canary_of: Sequence[Trial]
    released: Sequence[Trial]

    def begin(self) -> None:
        self.ledger.strike(self.released)
        self.ledger.enter(self.canary_of, self.entry)


@dataclass(frozen=True)
class Proof(Step):
    """Which ports of `cards` can be probed is known only from the survey that follows the other steps.

    `addressed` are the ports, by card and connector, that had an IP address for RoCE before those steps.
    A proof that passes strikes its `trials` from the `ledger`.
    """

    cards: Sequence[str] = ()
    addressed: Sequence[tuple[str | None, int]] = ()
    requests: Sequence[PortRequest] = ()
    manager_alive: bool = False
    ledger: Ledger | None = None
    trials: Sequence[Trial] = ()

    def probe(self, survey: Survey) -> Step | None:
        """A link is all that a port can show while it has no subnet manager or no address, which later stages give."""
        ports = [
            {"match": {"pci": port.pci, "port": port.port}}
            for port, _, _ in wanted_ports(survey.ports, self.requests)
            if port.card in self.cards and (port.is_active or (self.manager_alive and port.has_link))
            if port.is_infiniband or (port.card, port.connector) in self.addressed
        ]
        return Step(self.module, {**self.options, "ports": ports}) if ports else None

    def passed(self, survey: Survey) -> None:
        cards = [(card, state) for card, state in flashable(survey) if card.pci in self.cards]
        if self.ledger and all(
            is_linked([port for port in survey.ports if port.card == card.pci], self.requests)
            and not pending_on(card, state, survey.ports).firmware
            for card, state in cards
        ):
            self.ledger.strike(self.trials)


@dataclass(frozen=True)
class Resume(Step):
    """Taken last, if the host is drained and nothing has failed."""


def changing_steps(work: Work, ledger: Ledger, canary_of: set[Trial]) -> list[Step]:
    steps = []
    if work.burns:
        steps.append(_burning(work, ledger, canary_of))
    if work.mode_changes or work.modes.file:
        steps.append(_mode_setting(work))
    if work.loads:
        steps.append(_activation(work))
    return steps


def proof_of(
    host: Host, cards: Sequence[str], *, manager_alive: bool, once_addressed: Sequence[tuple[str | None, int]] = ()
) -> Proof:
    settings = host.settings
    return Proof(
        "probe",
        {"wait": settings.activation_wait, "timeout": settings.probe_timeout, "user": settings.probe_user},
        cards=cards,
        addressed=[*_addressed_ports(host), *once_addressed],
        requests=settings.port_requests,
        manager_alive=manager_alive,
    )


def resuming_steps(host: Host) -> list[Step]:
    command = host.settings.activation_resume
    changes = ["resume the host, which an earlier run left drained"] if host.first_survey.firmware.drained else []
    return [Resume("activate", {"cards": [], "resume": command}, changes)] if command else []


def settling_step(cards: Sequence[str]) -> Step:
    """Has the host note that cards which an earlier run restarted are back."""
    return Step("activate", {"activation": MANUAL, "cards": list(cards), "wait": 0})


def _addressed_ports(host: Host) -> list[tuple[str | None, int]]:
    return [(port.card, port.connector) for port in host.survey.ports if _has_roce_address(port)]


def _has_roce_address(port: Port) -> bool:
    link_local = ("fe80:", "0000:0000:0000:0000:0000:ffff:a9fe:")
    return not port.is_infiniband and any(not gid.gid.startswith(link_local) for gid in port.gids or ())


def _burning(work: Work, ledger: Ledger, canary_of: set[Trial]) -> Step:
    settings = work.host.settings
    rehearsal = Outcome(check_mode=True)
    for burn in work.burns:
        burn.announce(rehearsal)
    options = {
        "cards": [burn.pci for burn in work.burns],
        "versions": {burn.image.psid: burn.image.version for burn in work.burns},
        "downgrade": settings.firmware_downgrade,
        "non_failsafe": settings.firmware_non_failsafe,
        "psid_change": {burn.flash.psid: burn.image.psid for burn in work.burns if burn.changes_psid},
    }
    return Burning(
        "firmware",
        options,
        rehearsal.changes,
        uploads={"images": sorted({burn.image.path for burn in work.burns})},
        diffs=rehearsal.diffs,
        ledger=ledger,
        entry=Entry(canary=work.host.name, addressed=_addressed_ports(work.host)),
        canary_of=sorted(trial for trial in canary_of if trial.version),
        released=sorted(work.trials - canary_of) if settings.activation_canary == "require" else (),
    )


def _mode_setting(work: Work) -> Step:
    # What the plan refuses is left out, so that one card's fault does not stop the work on another.
    refused = {finding.subject for finding in work.modes.findings if finding.severity == ERROR}
    ports = [
        {"match": {"pci": port.pci, "port": port.port}, "mode": mode}
        for port, mode, _ in work.host.ports_with_modes
        if mode and port.card in work.host.survey.firmware.cards and port.card not in refused
    ]
    file = work.modes.file
    changes = list(map(str, work.mode_changes))
    changes += [f"{'remove' if file.after is None else 'write'} {file.path}"] if file else []
    options = {"ports": ports, "apply": "now" if work.switch_now else "later"}
    return Step("port_mode", {**options, **work.host.settings.interruption_options}, changes)


def _activation(work: Work) -> Step:
    settings = work.host.settings
    reboots = any(method == REBOOT for method, _ in work.loads.values())
    deed = "reboot for" if reboots else "reset"
    changes = [f"{deed} {pci} to load {pending}" for pci, (_, pending) in work.loads.items()]
    options = {
        "activation": settings.activation,
        "cards": list(work.loads),
        "ports": settings.ports_option,
        "reboot_timeout": settings.activation_reboot_timeout,
    }
    return Step("activate", {**options, **settings.interruption_options}, changes)
