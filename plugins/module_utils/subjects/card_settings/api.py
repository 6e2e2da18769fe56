"""The contract of the card_settings module."""

from typing import Any, Dict, List, NamedTuple, Optional

from ...base.operations import Operation

# The actions of changes. The target is a card's PCI address.
STORE_SETTING = "store-setting"
ADOPT_SETTINGS = "adopt-settings"


class SettingsArgs(NamedTuple):
    cards: List[Dict[str, Any]]
    ports: List[Dict[str, Any]]
    validate_only: Optional[bool] = None


class StoreResult(NamedTuple):
    pending: List[str] = []  # noqa: RUF012


class ValidateResult(NamedTuple):
    """`numbers` has, by card and setting, the number of each value that is to be written."""

    numbers: Dict[str, Dict[str, int]] = {}  # noqa: RUF012


STORE = Operation("card_settings", SettingsArgs, StoreResult)
VALIDATE = Operation("card_settings", SettingsArgs, ValidateResult, read_only=True)
