"""Converts an existing opensm's options into rdma_sm_options, for `linkup init` and `linkup partitions --import`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ....module_utils.subjects.opensm import adoption, options
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ...core.cluster import Host
from .masters import as_sm_host

_DEFAULT_KEYS = {"sm_key": 1, "sa_key": 1}


class Carried(NamedTuple):
    """In `options`, each of the `keys` is a reference to a variable that the user must put in a vault."""

    options: dict[str, str | list[str]]
    keys: list[str]

    @property
    def note(self) -> str | None:
        variables = ", ".join(f"vault_{name}" for name in self.keys)
        return f"Linkup copies no key. Define {variables} with ansible-vault, from opensm.conf." if self.keys else None


def carried_from_text(text: str) -> Carried:
    settings = options.parse(text)
    keys = [name for name in filter(options.is_secret, settings) if name.isidentifier()]
    chosen = [name for name in keys if options.number(settings[name]) != _DEFAULT_KEYS.get(name, 0)]
    return _carried(adoption.chosen_options(text, {}), chosen)


def carried_from_host(host: Host) -> Carried:
    """Where the files of several fabrics differ in an option, it is left out, and adoption will ask for it."""
    facts = OPENSM_FACTS.of(host.survey)
    paths = adoption.files_in_use(as_sm_host(host).layout, facts)
    files = [adoption.chosen_options(facts.files[path], facts.defaults) for path in paths]
    shared = {name: values for file in files[:1] for name, values in file.items()}
    shared = {name: values for name, values in shared.items() if all(file.get(name) == values for file in files)}
    return _carried(shared, (name for path in paths for name in facts.keys_set.get(path, ())))


def _carried(chosen: Mapping[str, list[str]], keys: Iterable[str]) -> Carried:
    names = sorted(set(keys))
    plain = {name: values if len(values) > 1 else values[0] for name, values in chosen.items()}
    # A host's text must not become a template in the inventory.
    safe = {name: value for name, value in plain.items() if "{" not in str(value)}
    return Carried({**safe, **{name: f"{{{{ vault_{name} }}}}" for name in names}}, names)
