"""Describes the settings that a host's cards run with as entries of rdma_card_settings."""

from typing import Any

from ....module_utils.devices.cards import Card
from ....module_utils.devices.mstconfig import is_per_function, label_in, link_type_connector, number_in
from ....module_utils.maintenance.cards import CardState
from ....module_utils.subjects.card_settings.names import split
from ...core.cluster import Host
from ..firmware.api import cards_of

Values = dict[str, bool | int | str | None]


def entries_describing(host: Host) -> list[dict[str, Any]]:
    """Those that are not at their default. A pending one is left out, since to state it would cause a change."""
    by_psid: dict[str | None, dict[str, Values]] = {}
    for card, state in cards_of(host):
        by_psid.setdefault(card.psid, {}).update(_by_function(card, state))
    entries = []
    for psid, functions in by_psid.items():
        first, *others = functions.values()
        common = {name: value for name, value in first.items() if psid and all(o.get(name) == value for o in others)}
        entries.append({"match": {"psid": psid}, "settings": common})
        for pci, values in functions.items():
            own = (name for name in values if name not in common and (pci.endswith(".0") or is_per_function(name)))
            entries.append({"match": {"pci": pci}, "settings": {name: values[name] for name in own}})
    return [entry for entry in entries if entry["settings"]]


def _by_function(card: Card, state: CardState) -> dict[str, Values]:
    """What applies to each PCI function: its own settings, and those of the card."""
    functions: dict[str, Values] = {pci: {} for pci in card.functions}
    for name, setting in (state.changed_settings or {}).items():
        if setting.default is None or setting.is_pending or setting.read_only or link_type_connector(name):
            continue
        parts = split(name)
        for pci, values in functions.items():
            if setting.next_boot != setting.default and (
                not is_per_function(parts.base) or int(pci[-1]) == parts.function
            ):
                values[parts.for_the_tool] = _as_written(setting.next_boot)
    return functions


def _as_written(cell: str) -> bool | int | str | None:
    label = label_in(cell)
    return label == "true" if label in ("true", "false") else cell if label else number_in(cell)
