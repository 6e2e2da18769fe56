"""The desired state of an SM host, and the files that follow from it."""

from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ...base.files import MANAGED
from ...base.secret import Secret
from ...devices.adapters import Adapters
from ...devices.ports import Port
from ...devices.selection import Match, PortRequest
from . import binding, layouts, options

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
_OWN_CACHE = """# Each fabric has LIDs of its own, so the instances must not share guid2lid.
Environment=OSM_CACHE_DIR=/var/cache/opensm/%i
"""
_EXTRAS_DROP_IN = f"""{MANAGED}
# The vendor's service runs one opensm, and each further fabric needs its own.
[Service]
KillMode=control-group
"""
_PREFIX_DROP_IN = f"""{MANAGED}
# All instances share opensm.conf, and this fabric has a subnet prefix of its own.
[Service]
ExecStart=
ExecStart=/usr/sbin/opensm --guid %I --log_file {layouts.log_file("%I")} --subnet_prefix {{:#018x}}
"""
_EXTRA = "ExecStartPost=/usr/bin/env OSM_CACHE_DIR=/var/cache/opensm/{guid} /usr/sbin/opensm --daemon --config {path}\n"


class Wanted(NamedTuple):
    """The desired state of one SM host.

    `options` and `secrets` are lines of opensm.conf. `stated` names the options that the user gave.
    Without `partitions_stated`, `partitions` is the open fabric. That suits a new SM, but never replaces another file.
    `reload` asks for a reload even if no file changes. `requests` are the entries of rdma_ports.
    `prefixes` are the subnet prefixes that the user asks for. `prefixes_in_use` are those of the run's fabrics.
    """

    options: str
    secrets: Secret
    partitions: str
    partitions_stated: bool
    known_guids: Optional[str] = None
    ports: Sequence[Match] = ()
    adopt: bool = False
    reload: bool = False
    requests: Sequence[PortRequest] = ()
    stated: Sequence[str] = ()
    prefixes: Sequence[Tuple[Match, int]] = ()
    prefixes_in_use: Sequence[int] = ()
    inbox_on_ndr: bool = False

    @property
    def settings(self) -> Dict[str, str]:
        """All options, with the keys."""
        return options.parse(self.options + self.secrets.reveal())

    def candidates(self, adapters: Adapters) -> List[Port]:
        return binding.candidates(adapters, self.ports, self.requests)


def is_ours(text: str) -> bool:
    return MANAGED in text[:200]


def option_files(layout: layouts.Layout, wanted: Wanted, prefixes: Mapping[str, int]) -> Dict[str, str]:
    """The option files, by path. `prefixes` has the GUID of each instance's port, with its fabric's subnet prefix."""

    def text(prefix: int, **own: str) -> str:
        given = options.parse(wanted.options)
        lines = {"partition_config_file": layout.partitions, **own}
        added = "".join(f"{name} {value}\n" for name, value in lines.items() if name not in given)
        if prefix != options.prefix(given):
            added += f"subnet_prefix {prefix:#018x}\n"
        return wanted.options + added + wanted.secrets.reveal()

    if layout.instances == layouts.TEMPLATE_UNIT:
        return {layout.options: text(next(iter(prefixes.values())))}
    paths = _option_paths(layout, list(prefixes))
    return {path: text(prefixes[guid], guid=guid, log_file=layouts.log_file(guid)) for path, guid in paths}


def prefix_drop_ins(layout: layouts.Layout, prefixes: Mapping[str, int]) -> Dict[str, str]:
    """A drop-in for each instance whose subnet prefix is not that of the shared opensm.conf."""
    shared = next(iter(prefixes.values()))
    others = {guid: prefix for guid, prefix in prefixes.items() if prefix != shared}
    if layout.instances != layouts.TEMPLATE_UNIT:
        return {}
    return {layouts.prefix_drop_in(guid): _PREFIX_DROP_IN.format(prefix) for guid, prefix in others.items()}


def unit_files(layout: layouts.Layout, guids: Sequence[str]) -> Dict[str, Optional[str]]:
    """The files that configure the service. None is a file that must be absent."""
    if layout.settings is None:
        extras = "".join(_EXTRA.format(path=path, guid=guid) for path, guid in _option_paths(layout, guids)[1:])
        return {layouts.EXTRAS_DROP_IN: _EXTRAS_DROP_IN + extras if extras else None}
    if layout.instances == layouts.NUMBERED_FILES:
        return {layout.settings: f"{MANAGED}\n# GUIDS and PRIORITY would override {layout.options}.\n"}
    return {
        layout.settings: ports_setting(guids),
        layouts.BOOT_DROP_IN: _BOOT_DROP_IN,
        layouts.INSTANCE_DROP_IN: _INSTANCE_DROP_IN + (_OWN_CACHE if len(guids) > 1 else ""),
    }


def ports_setting(guids: Sequence[str]) -> str:
    return f'{MANAGED}\nPORTS="{" ".join(guids) or "NONE"}"\n'


def _option_paths(layout: layouts.Layout, guids: Sequence[str]) -> List[Tuple[str, str]]:
    paths = [f"{layout.options}.{number}" for number in range(len(guids))]
    if len(guids) == 1 or layout.instances == layouts.ONE_AND_EXTRAS:
        paths[0] = layout.options
    return list(zip(paths, guids))
