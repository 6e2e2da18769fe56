"""The options of an opensm that someone else set up, which must not be lost when Linkup replaces its files."""

import re
from typing import Collection, Dict, List, Mapping

from ...base.finding import WHOLE_HOST, Finding, Refusal
from . import layouts, options
from .facts import Facts
from .wanted import Wanted, is_ours

# Linkup sets these for each instance, or has a variable for them.
_NOT_OPTIONS = ("guid", "daemon", "log_file", "partition_config_file", "sm_priority")
_LAUNCHER_OPTIONS = re.compile(r"^[ \t]*OPTIONS=[\"']?([^\"'#\n]*)", re.MULTILINE)


def chosen_options(text: str, defaults: Mapping[str, str]) -> Dict[str, List[str]]:
    """The options that differ from opensm's known defaults, without the keys."""
    chosen: Dict[str, List[str]] = {}
    for name, written in options.rows(options.without_secrets(text) or ""):
        # opensm reads any other spelling as FALSE.
        value = "FALSE" if written.lower() in ("true", "false") and written != "TRUE" else written
        chosen[name] = [*chosen.get(name, []), value] if options.REPEATED.fullmatch(name) else [value]
    known = {"subnet_prefix": hex(options.DEFAULT_PREFIX), **defaults}
    return {
        name: values
        for name, values in chosen.items()
        if name not in _NOT_OPTIONS and not _is_only(values, known.get(name, "(null)"))
    }


def files_in_use(layout: layouts.Layout, facts: Facts) -> List[str]:
    """The option files that the packaged service reads."""
    numbered = [path for path in facts.files if path.startswith(f"{layout.options}.")]
    plain = [layout.options] if layout.options in facts.files else []
    if layout.instances == layouts.NUMBERED_FILES:
        return numbered or plain
    return plain + [path for path in numbered if is_ours(facts.files[path])]


def require_nothing_lost(layout: layouts.Layout, facts: Facts, wanted: Wanted, prefixes: Collection[int]) -> None:
    """Refuses if replacing the files would lose an option. `prefixes` are the subnet prefixes that will be set."""
    rendered = options.parse(wanted.options)
    lost: List[str] = []
    for path in (path for path in files_in_use(layout, facts) if not is_ours(facts.files[path])):
        lost.extend(name for name in facts.keys_set.get(path, ()) if name not in wanted.stated)
        for name, values in chosen_options(facts.files[path], facts.defaults).items():
            stays = options.number(values[0]) in prefixes if name == "subnet_prefix" else False
            if not (stays or name in wanted.stated or _is_only(values, rendered.get(name, ""))):
                lost.append(f"{name} {' '.join(values)}")
    fix = (
        f"add them to rdma_sm_options (linkup partitions --import {layout.options} prints them), "
        "or give one the value [] there to drop it"
    )
    flags = " ".join(_LAUNCHER_OPTIONS.findall(facts.files.get(layout.settings or "", ""))).split()
    if set(flags) - {"-B", "--daemon"}:
        lost.append(f"OPTIONS={' '.join(flags)}")
        fix += f"; move OPTIONS there too, and remove that line from {layout.settings}"
    if lost:
        seen = f"replacing opensm's files would lose these options: {', '.join(dict.fromkeys(lost))}"
        raise Refusal(Finding("sm-options-lost", WHOLE_HOST, seen, "each of them in rdma_sm_options", fix))


def _is_only(values: List[str], other: str) -> bool:
    number = options.number(other)
    return all(value == other or (number is not None and options.number(value) == number) for value in values)
