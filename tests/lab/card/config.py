"""mstconfig on an mlx4 card or in a guest, after mlxconfig/mlxcfg_ui.cpp. Only LINK_TYPE can be set."""

import os

from .tools import Refusal

VALUED = ["d dev"]
FLAGS = ["y yes", "e enable_verbosity"]
ERROR_STATUS = 3
LINK_TYPES = {"ib": "IB(1)", "eth": "ETH(2)", "auto": "VPI(3)"}
FIXED = {"SRIOV_EN": "True(1)", "NUM_OF_VFS": "8"}


def run(call):
    command, *operands = call.words or [""]
    commands = {"q": _query, "query": _query, "s": _set, "set": _set}
    if command not in commands or not call.device:
        raise Refusal("-E- The lab emulates only query and set, on a device named with -d.")
    card = call.card
    if card is None or os.geteuid():
        raise Refusal("-E- Failed to open the device")
    if card.lockdown:
        raise Refusal("write counter to semaphore: Permission denied\n-E- Failed to open the device")
    if card.recovery:
        raise Refusal("-E- Device in Livefish mode is not supported")
    if card.mstconfig_refuses:
        raise Refusal("-E- Unsupported device")
    print(f"\nDevice #1:\n----------\n\nDevice type:    {card.model.chip:16}")
    if not _is_old(card):
        print(f"Name:           {card.model.part}\nDescription:    {card.name} adapter card")
    print(f"Device:         {call.device}\n")
    commands[command](call, operands)


def _query(call, names):
    card, verbose = call.card, "e" in call.options
    columns = ["Default", "Current", "Next Boot"] if verbose else ["Next Boot"]
    if verbose and _is_old(card):
        columns.remove("Current")
    rows = {name: dict.fromkeys(columns, value) for name, value in FIXED.items()}
    for name, index in _link_type_names(card).items():
        kinds = {"Default": "auto" if _is_old(card) else "ib"}
        kinds |= {"Current": card.link_types[index], "Next Boot": card.next_link_types[index]}
        rows[name] = {column: LINK_TYPES[kinds[column]] for column in columns}
    _print_titles(columns)
    for name in names:
        if name not in rows:
            raise _unsupported(card, name)
    for name in names or rows:
        _print_row(name, rows[name].values(), starred=len(set(rows[name].values())) > 1)
    if verbose:
        print("The '*' shows parameters with next value different from default/current value.")
    if verbose and _is_old(card):
        print("Device Firmware does not support reading current configurations")


def _set(call, settings):
    card, indexes, kinds = call.card, _link_type_names(call.card), call.card.next_link_types
    spellings = {word: kind for kind, label in LINK_TYPES.items() for word in label.rstrip(")").split("(")}
    _print_titles(["Next Boot", "New"])
    for name, _, value in (setting.partition("=") for setting in settings):
        if name not in indexes:
            raise _unsupported(card, name)
        kind = spellings.get(value.upper())
        if kind is None or (kind == "auto" and not _is_old(card)):
            raise Refusal(f"-E- Unknown value {value} for the parameter {name}")
        _print_row(name, [LINK_TYPES[kinds[indexes[name]]], LINK_TYPES[kind]])
        kinds[indexes[name]] = kind
    if not call.ask("\n Apply new Configuration? (y/n) [n] : "):
        raise Refusal("-E- Aborted by user.", 2)
    print("Applying... ", end="")
    failure = "Failed!\n-E- Failed to set configuration: ME_ICMD_STATUS_EXECUTE_TO"
    call.step("before-set", failure)
    card.record("set")
    card.set(next_link_types=kinds)
    call.step("after-set", failure)
    print("Done!\n-I- Please reboot machine to load new configurations.")


def _link_type_names(card):
    """A card of one protocol has no such parameter."""
    return {f"LINK_TYPE_P{port.index + 1}": port.index for port in card.ports if len(card.model.protocols) > 1}


def _unsupported(card, name):
    if _is_old(card):
        return Refusal(f"-E- Device doesn't support {name} configuration")
    return Refusal(f"-E- The Device doesn't support {name} parameter")


def _is_old(card):
    return card.model.driver == "mlx4"


def _print_titles(titles):
    print(f"{'Configurations:':45}" + "".join(f"{title:16}" for title in titles).rstrip())


def _print_row(name, values, starred=False):
    print(f"{'*' * starred:9}{name:36}" + "".join(f"{value:16}" for value in values))
