"""A card setting as a change that a canary proves."""

from collections.abc import Iterator

from ....module_utils.devices.mstconfig import label_in
from ....module_utils.maintenance.staged import discarded, own_settings, psid_of
from ....module_utils.subjects.card_settings.compare import Wanted
from ....module_utils.subjects.card_settings.names import gate_of, split
from ...core.cluster import Host
from ...core.pending import CanaryKey, CanaryResult
from ..firmware.api import canary_result, cards_of


def setting_key(psid: str, name: str, value: object) -> CanaryKey:
    return CanaryKey(psid, f"setting-{name}-{value}", f"{name}={value}")


def way_back(wanted: Wanted) -> str:
    name = split(wanted.name).for_the_tool
    if wanted.setting is None:
        return f"remove {name} from rdma_card_settings"
    return f"set {name}: {wanted.setting.current or wanted.setting.next_boot} in rdma_card_settings"


def results(host: Host) -> Iterator[CanaryResult]:
    """For the settings that Linkup has stored, in this run or an earlier one."""
    for card, state in cards_of(host):
        psid, own = psid_of(card, state) or card.pci, own_settings(state)
        failure = discarded(card, state, host.survey.ports) if state.journal.settings else None
        for name, written in state.journal.settings.items():
            setting = state.setting(name)
            if name in own and setting:
                doubt, is_staged = failure and failure.seen, setting.is_pending
            elif failure or state.config_error or not card.devices:
                doubt, is_staged = failure.seen if failure else "its settings cannot be read", False
            else:
                # Somebody has changed it since, so it tells nothing of the value that Linkup stored.
                continue
            # While a setting is hidden, the number of its label is not known, and the key has the label.
            label = label_in(setting.next_boot) if setting and name in own and gate_of(name) else None
            for value in (written.value, *filter(None, [label])):
                result = canary_result(
                    setting_key(psid, name, value), host, card, state, is_staged=is_staged, doubt=doubt
                )
                yield result._replace(
                    way_back=f"set {split(name).for_the_tool}: {written.before} in rdma_card_settings"
                )
