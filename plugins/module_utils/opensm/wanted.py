"""What a manager should have: the controller's rendering, and the files that follow from it on one host."""

from typing import Dict, NamedTuple, Optional, Sequence

from ..files import MANAGED
from ..selection import Match
from . import layouts, options

_BOOT_DROP_IN = f"""{MANAGED}
# The packaged unit starts at boot only if something else asks for network-online.target.
[Install]
WantedBy=multi-user.target
"""
_INSTANCE_DROP_IN = f"""{MANAGED}
# opensm exits with status 0 when its card is not up yet, as at boot.
[Service]
Restart=always
RestartSec=30
"""


class Wanted(NamedTuple):
    """`options` and `secrets` are lines of opensm.conf. Unless `partitions_stated`, the user has said nothing of
    partitions, and `partitions` is the open fabric: good for a new manager, but never to replace another file."""

    options: str
    secrets: str
    partitions: str
    partitions_stated: bool
    known_guids: Optional[str] = None
    ports: Sequence[Match] = ()
    adopt: bool = False


def is_ours(text: str) -> bool:
    return MANAGED in text[:200]


def option_files(layout: layouts.Layout, wanted: Wanted, guids: Sequence[str]) -> Dict[str, str]:
    def text(**own: str) -> str:
        given = options.parse(wanted.options)
        lines = {"partition_config_file": layout.partitions, **own}
        added = "".join(f"{name} {value}\n" for name, value in lines.items() if name not in given)
        return wanted.options + added + wanted.secrets

    if layout.instances == layouts.TEMPLATE_UNIT:
        return {layout.options: text()}
    if len(guids) == 1:
        return {layout.options: text(guid=guids[0], log_file=layouts.log_file(guids[0]))}
    return {
        f"{layout.options}.{number}": text(guid=guid, log_file=layouts.log_file(guid))
        for number, guid in enumerate(guids)
    }


def unit_files(layout: layouts.Layout, guids: Sequence[str]) -> Dict[str, str]:
    if layout.settings is None:
        return {}
    if layout.instances == layouts.NUMBERED_FILES:
        return {layout.settings: f"{MANAGED}\n# GUIDS and PRIORITY would override {layout.options}.\n"}
    return {
        layout.settings: f'{MANAGED}\nPORTS="{" ".join(guids) or "NONE"}"\n',
        layouts.BOOT_DROP_IN: _BOOT_DROP_IN,
        layouts.INSTANCE_DROP_IN: _INSTANCE_DROP_IN,
    }
