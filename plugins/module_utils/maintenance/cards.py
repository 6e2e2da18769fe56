"""Reads what the cards have stored, and what Linkup has done to them and to the host."""

import re
from typing import Collection, Dict, Hashable, Iterable, List, NamedTuple, Optional, Tuple

from ..base.commands import NOT_FOUND
from ..base.hardware import MELLANOX, VIRTUAL
from ..devices import flint, mstconfig, update_state
from ..devices.adapters import Adapters
from ..devices.cards import Card
from ..devices.flint import Flash, last_error
from ..devices.mstconfig import LinkType, Setting
from ..devices.survey import FactReader
from ..devices.system import System
from ..devices.tool_errors import LOCKED, OTHER, SEMAPHORE_HELD, UPDATE_UNKNOWN, ToolError, read_tool_error
from ..evidence.evidence import Evidence
from ..evidence.rows import FLASH, Command, Entries, Row, Texts
from ..evidence.scopes import PCI
from . import journal, marks, mlx4_files
from .journal import EMPTY, Journal
from .marks import Mark
from .mlx4_files import Mlx4File

FIRMWARE = "firmware"
PORT_MODE = "port_mode"
# This reads all that PORT_MODE does, and more.
CARD_SETTINGS = "card_settings"
TOPICS = (FIRMWARE, PORT_MODE, CARD_SETTINGS)

_LOCKDOWN = "/sys/kernel/security/lockdown"
# A tool that is killed may leave the card's semaphore held, so these wait far longer than a query takes.
_TIMEOUT = 180


def _of_firmware(name: str, programs: Tuple[str, ...], *arguments: str) -> Command:
    return Command(name, programs, ("-d", "{pci}", *arguments), FLASH, FIRMWARE, _TIMEOUT)


ROWS: Tuple[Row, ...] = (
    *mlx4_files.ROWS,
    Texts((_LOCKDOWN, marks.PATH, f"{journal.DIRECTORY}/*.json")),
    Entries((journal.DRAINED, f"{journal.DIRECTORY}/*.image.bin")),
    Texts((f"{PCI}/{{pci}}/mlx4_port[12]",), each=FLASH),
    _of_firmware("update", update_state.PROGRAMS, *update_state.ARGUMENTS)._replace(stops=update_state.BUSY),
    # This reads the flash itself. It holds the flash lock meanwhile, and two addresses may lead to one flash.
    _of_firmware("flint", flint.PROGRAMS, "--no_fw_ctrl", "query")._replace(
        stops=f"Image type|{SEMAPHORE_HELD}", alone=True
    ),
    # This asks the firmware, which is all that a secure card allows. It gives the running PSID, not the flash's,
    # ignores the flash lock, and in older releases, such as 4.21 and 4.26, cancels any update that is under way.
    # So it runs only if the card has answered that there is none.
    _of_firmware("flint", flint.PROGRAMS, "query")._replace(needs=update_state.IDLE),
    Command("mstconfig", mstconfig.PROGRAMS, ("-d", "{pci}", "-e", "query"), FLASH, PORT_MODE, _TIMEOUT),
    Command("settings", ("sh",), ("-c", mstconfig.QUERY_ALL, "sh", "{pci}"), FLASH, CARD_SETTINGS, 3 * _TIMEOUT),
)


class CardState(NamedTuple):
    """One card. If a tool was not run or is not installed, both its answer and its error are None.

    `mlx4_types` are as sysfs has them, such as eth or auto (ib). `burning` is a burn that has not been seen to end.
    Most of a card's hundreds of settings are at their default. Only the topic CARD_SETTINGS keeps those, in `defaults`.
    """

    flash: Optional[Flash] = None
    flash_error: Optional[ToolError] = None
    link_types: Optional[List[LinkType]] = None
    config_error: Optional[ToolError] = None
    mlx4_types: Optional[List[str]] = None
    journal: Journal = EMPTY
    journaled: bool = False
    journal_unreadable: bool = False
    burning: bool = False
    changed_settings: Optional[Dict[str, Setting]] = None
    defaults: Optional[Dict[str, str]] = None

    def setting(self, name: str) -> Optional[Setting]:
        default = (self.defaults or {}).get(name)
        return Setting(default, default, default) if default else (self.changed_settings or {}).get(name)

    @property
    def setting_names(self) -> List[str]:
        return [*(self.changed_settings or ()), *(self.defaults or ())]


class CardFacts(NamedTuple):
    """`cards` has those that the firmware tools may be aimed at, by PCI address. `marks` is None if unreadable."""

    cards: Dict[str, CardState] = {}  # noqa: RUF012
    locked_down: Optional[bool] = None
    mlx4_file: Mlx4File = Mlx4File()
    drained: bool = False
    marks: Optional[List[Mark]] = []  # noqa: RUF012

    def flash_key(self, pci: str) -> Hashable:
        """The same for two addresses that lead to one flash, as those of a Socket Direct card do."""
        flash = self.cards.get(pci, CardState()).flash
        return (flash.psid, flash.identity) if flash and flash.identity else pci

    def flashable(self, cards: Iterable[Card]) -> List[Tuple[Card, CardState]]:
        """Those of the cards that the firmware tools may be aimed at, each with its state."""
        return [(card, self.cards[card.pci]) for card in cards if card.pci in self.cards]


def without_overlap(topics: Collection[str]) -> List[str]:
    """Saves a slow query that another topic repeats."""
    return [topic for topic in topics if topic != PORT_MODE or CARD_SETTINGS not in topics]


def read(evidence: Evidence, system: System, adapters: Adapters) -> CardFacts:
    lockdown = evidence.value(_LOCKDOWN)
    locked_down = None if lockdown is None else "[none]" not in lockdown
    return CardFacts(
        cards={
            card.pci: _read_card(evidence, card, system, locked_down) for card in adapters.cards if _has_flash(card)
        },
        locked_down=locked_down,
        mlx4_file=mlx4_files.read(evidence, bool(system.vendor_stack)),
        drained=bool(evidence.exists(journal.DRAINED)),
        marks=marks.parse(evidence.texts.get(marks.PATH)),
    )


def _has_flash(card: Card) -> bool:
    known = card.model is not None and (card.pci_id or "").startswith(MELLANOX)
    return known and card.kind != VIRTUAL and card.pci in card.functions and card.pci.endswith(".0")


def _read_card(evidence: Evidence, card: Card, system: System, locked_down: Optional[bool]) -> CardState:
    pci = card.pci
    query, everything = evidence.output("flint", pci), evidence.output("settings", pci)
    config = everything if everything and everything.status != NOT_FOUND else evidence.output("mstconfig", pci)
    flash = flint.read_query(query) if query else None
    flash_error = read_tool_error(query, locked_down) if query and flash is None else None
    update = evidence.output("update", pci)
    if update_state.is_busy(update):
        flash_error = ToolError(LOCKED, "a firmware update is under way")
    elif flash_error and flash_error.kind == OTHER and card.family == "mlx5" and not update_state.is_idle(update):
        why = f"mstreg says: {last_error(update)}" if update else "mstreg is not installed"
        flash_error = ToolError(UPDATE_UNKNOWN, f"{flash_error.text}; {why}")
    link_types = mstconfig.read_link_types(config) if config else None
    types = (evidence.value(f"{PCI}/{pci}/mlx4_port{number}") or "" for number in (1, 2))
    record = journal.parse(evidence.texts.get(journal.path_of(pci, "json")))
    settings = mstconfig.read_settings(config) if config else None
    changed, defaults = (None, None) if settings is None else _split(settings, record or EMPTY, system.boot_id)
    return CardState(
        flash=flash,
        flash_error=flash_error,
        link_types=link_types,
        config_error=read_tool_error(config, locked_down) if config and link_types is None else None,
        mlx4_types=[each for each in types if re.fullmatch(r"ib|eth|auto \((ib|eth)\)", each)] or None,
        journal=record or EMPTY,
        journaled=bool(evidence.exists(journal.path_of(pci, "json"))),
        journal_unreadable=record is None,
        burning=bool(evidence.exists(journal.path_of(pci, "image.bin"))),
        changed_settings=changed,
        defaults=defaults if config is everything else None,
    )


def _split(
    settings: Dict[str, Setting], record: Journal, boot_id: Optional[str]
) -> Tuple[Dict[str, Setting], Dict[str, str]]:
    """The settings that are not at their default, and the values of those that are."""
    for name, written in record.settings.items():
        setting = settings.get(name)
        if setting and setting.current is None and mstconfig.number_in(setting.next_boot) == written.value:
            # Old firmware does not tell what it runs with. That is the old value until the next boot.
            is_waiting = written.boot_id == boot_id and written.before != written.value
            settings[name] = setting._replace(current=str(written.before) if is_waiting else setting.next_boot)
    defaults = {name: each.next_boot for name, each in settings.items() if each.is_at_default and not each.read_only}
    return {name: each for name, each in settings.items() if name not in defaults}, defaults


CARD_FACTS = FactReader(
    "cards", CardFacts, ROWS, lambda evidence, survey: read(evidence, survey.system, survey.adapters)
)
