"""Writes a starter inventory as YAML, in which no text from a host is ever a template."""

from collections.abc import Mapping, Sequence
from typing import Any

import yaml

from .starter import Starter
from .starter_opensm import VaultReference
from .starter_ports import Variables

_TEXT = "tag:yaml.org,2002:str"
# Never shared, even by a cluster of one host: a host that is added later would be taken for that one.
_ADDRESSES = ("ansible_host", "ansible_ssh_host")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    if "{" in text or text.startswith("#jinja2"):
        return dumper.represent_scalar("!unsafe", text, style="'")
    # PCI addresses, GUIDs and keys, which some reader of YAML would take for numbers.
    return dumper.represent_scalar(_TEXT, text, style='"' if text[:1].isdigit() else None)


def _represent_list(dumper: yaml.SafeDumper, items: list[Any]) -> yaml.Node:
    on_one_line = not any(isinstance(item, dict | list) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=on_one_line)


_Dumper.add_representer(VaultReference, lambda dumper, text: dumper.represent_scalar(_TEXT, str(text), style='"'))
_Dumper.add_representer(list, _represent_list)
_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", ""))


def starter_files(
    starter: Starter, access: Mapping[str, Variables], children: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """By their paths. `access` has every host's connection variables; those that all share are written once.

    `children` has the groups within each of the user's groups."""
    common = _common(list(access.values()))
    similar = starter.similar_hosts()
    usual = starter.usual_card_settings()
    unusual = {name: {"rdma_card_settings": own} for name, own in starter.card_settings.items() if own != usual}
    groups = {}
    for name, hosts in {**starter.groups, **similar}.items():
        inherited = {host for child in children.get(name, ()) for host in starter.groups[child]}
        parts = {
            "hosts": dict.fromkeys(host for host in hosts if host not in inherited),
            "children": dict.fromkeys(children.get(name, ())),
        }
        groups[name] = {key: part for key, part in parts.items() if part} or None
    everything = {
        "hosts": {
            name: {
                **{key: own[key] for key in own if key not in common},
                **({"rdma_enabled": False} if name in starter.disabled else {}),
                **starter.sms.get(name, {}),
                **starter.networks.get(name, {}),
                **unusual.get(name, {}),
            }
            or None
            for name, own in access.items()
        },
        **({"vars": common} if common else {}),
        "children": groups,
    }
    shared = {**starter.shared, **({"rdma_card_settings": usual} if usual else {})}
    files: dict[str, Any] = {"hosts.yml": {"all": everything}, "group_vars/all.yml": shared}
    for name, hosts in similar.items():
        entries = starter.ports[hosts[0]]
        files[f"group_vars/{name}.yml"] = entries and {"rdma_ports": entries}
    return {
        path: yaml.dump(content, Dumper=_Dumper, sort_keys=False, explicit_start=True, width=1000)
        for path, content in files.items()
        if content
    }


def _common(hosts: Sequence[Variables]) -> Variables:
    return {
        key: value
        for key, value in hosts[0].items()
        if key not in _ADDRESSES and all(own.get(key) == value for own in hosts)
    }
