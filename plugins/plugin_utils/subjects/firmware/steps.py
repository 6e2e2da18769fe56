"""The steps that burn a host's cards, set their port modes and load both."""

from ....module_utils.base.finding import ERROR
from ....module_utils.base.outcome import Outcome
from ....module_utils.maintenance.cards import CARD_FACTS
from ...core.plan import Step
from ...rollout.change import Predicted
from .work import Work


def changing_steps(work: Work, activation: str) -> list[Step]:
    steps = []
    if work.burns:
        steps.append(_burning(work))
    if work.mode_changes or work.modes.file:
        steps.append(_mode_setting(work))
    if work.loads:
        steps.append(_activation(work, activation))
    return steps


def _burning(work: Work) -> Step:
    settings = work.host.settings
    rehearsal = Outcome(check_mode=True)
    for burn in work.burns:
        burn.announce(rehearsal)
    options = {
        "cards": [burn.pci for burn in work.burns],
        "versions": {burn.image.psid: burn.image.version for burn in work.burns},
        "downgrade": settings.firmware_downgrade,
        "non_failsafe": settings.firmware_non_failsafe,
        "without_backup": settings.firmware_without_backup,
        "psid_change": {burn.flash.psid: burn.image.psid for burn in work.burns if burn.changes_psid},
    }
    staged = [
        f"{change} stays pending: rdma_activation is {settings.activation}"
        for change in sorted(work.staged_only - work.new_modes.keys())
    ]
    return Predicted(
        "firmware",
        options,
        [*map(str, rehearsal.changes), *staged],
        uploads={"images": sorted({burn.image.path for burn in work.burns})},
        diffs=rehearsal.diffs,
    )


def _mode_setting(work: Work) -> Step:
    # What the plan refuses is left out, so that one card's fault does not stop the work on another.
    refused = {finding.subject for finding in work.modes.findings if finding.severity == ERROR}
    ports = [
        {"match": {"pci": port.pci, "port": port.port}, "mode": mode}
        for port, mode, _ in work.host.ports_with_modes
        if mode and port.card in CARD_FACTS.of(work.host.survey).cards and port.card not in refused
    ]
    file = work.modes.file
    changes = list(map(str, work.mode_changes))
    changes += [f"{'remove' if file.after is None else 'write'} {file.path}"] if file else []
    options = {"ports": ports, "apply": "now" if work.switch_now else "later"}
    return Step("port_mode", {**options, **work.host.settings.interruption_options}, changes)


def _activation(work: Work, activation: str) -> Step:
    settings = work.host.settings
    deed = "reboot for" if work.reboots else "reset"
    changes = [f"{deed} {pci} to load {pending}" for pci, (_, pending) in work.loads.items()]
    options = {
        "activation": activation,
        "cards": list(work.loads),
        "ports": settings.ports_option,
        "multi_host": list(work.multi_host),
        "reset_shared": settings.activation_reset_shared,
        "reboot_timeout": settings.activation_reboot_timeout,
    }
    return Step("activate", {**options, **settings.interruption_options}, changes)
