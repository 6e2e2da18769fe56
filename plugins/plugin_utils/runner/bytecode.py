"""Lets Python cache the bytecode of Linkup's own packages. Ansible's loader would compile them anew in every run."""

import sys
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

_PLUGINS = __name__.partition(".plugin_utils.")[0]
_OWN = (f"{_PLUGINS}.module_utils.", f"{_PLUGINS}.plugin_utils.")


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not path or not name.startswith(_OWN):
            return None
        return FileFinder(next(iter(path)), (SourceFileLoader, [".py"])).find_spec(name)


def keep_bytecode() -> None:
    sys.meta_path.insert(0, _Finder)
