"""Finds the file that sets a variable, for an error message."""

import functools
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..core.inventory import InvalidVariable, Origin

try:
    from ansible._internal._datatag._tags import Origin as AnsibleOrigin
except ImportError:
    # Before ansible-core 2.19, only text, lists and mappings from YAML know their file.
    AnsibleOrigin = None


class Origins:
    """Takes each host's variables as Ansible has read them."""

    def __init__(self, variables: Mapping[str, Mapping[str, Any]]) -> None:
        self._variables = variables
        self._host_counts: dict[str, Counter[str | None]] = {}

    def of(self, invalid: InvalidVariable) -> Origin | None:
        name = invalid.needed_by or re.split(r"[\[.]", invalid.variable)[0]
        file = _file_of(self._variables.get(invalid.host, {}).get(name))
        if not file:
            return None
        if name not in self._host_counts:
            self._host_counts[name] = Counter(_file_of(own.get(name)) for own in self._variables.values())
        return Origin(_shortened(file), self._host_counts[name][file])


def _file_of(value: Any) -> str | None:
    if AnsibleOrigin:
        return getattr(AnsibleOrigin.get_tag(value), "path", None)
    file = getattr(value, "ansible_pos", [None])[0]
    # Text that is from no file, such as that of -e, has a name like <string>.
    return str(file) if file and not file.startswith("<") else None


@functools.cache
def _shortened(file: str) -> str:
    path = Path(file)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
