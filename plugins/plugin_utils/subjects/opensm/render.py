"""Renders opensm's files."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from ....module_utils.base.files import MANAGED
from ....module_utils.base.secret import Secret
from ....module_utils.subjects.opensm.rules_file import Rule
from .sm_options import key_options, plain_options
from .variables import OpensmSettings

HIGHEST_PRIORITY = 15
# A standby takes over after about 5 s, where opensm's own timers take 58. The log is emptied at 100 MB.
DEFAULT_OPTIONS = {"sminfo_polling_timeout": ["1000"], "polling_retry_number": ["4"], "log_max_size": ["100"]}
LONGEST_COMMENT = 200


def partitions_conf(rules: Sequence[Rule], guids_of: Mapping[str, Sequence[str]]) -> str:
    owners = {guid: comment(host) for host, guids in sorted(guids_of.items()) for guid in guids}
    return _environment().get_template("partitions.conf.j2").render(managed=MANAGED, rules=rules, owners=owners)


def opensm_conf(
    settings: OpensmSettings, position: int = 0, needed: Mapping[str, list[str]] | None = None
) -> tuple[str, Secret]:
    """The plain lines and the secret ones, for the SM host at this position in its group."""
    options = {
        **DEFAULT_OPTIONS,
        **(needed or {}),
        "sm_priority": [str(max(HIGHEST_PRIORITY - position, 0))],
        **plain_options(settings.sm_options),
    }
    if "routing_engine" in options:
        # opensm buffers the one line that says which engine has routed the fabric.
        options.setdefault("force_log_flush", ["TRUE"])
    if settings.sm_priority is not None:
        options["sm_priority"] = [str(settings.sm_priority)]
    secrets = {name: [key.reveal()] for name, key in key_options(settings.sm_options).items()}
    template = _environment().get_template("opensm.conf.j2")
    return template.render(managed=MANAGED, options=options), Secret(template.render(managed=None, options=secrets))


def token(name: str) -> str:
    """opensm has no quoting, and goes by the key alone; the comment above the rule has the name as it is."""
    return re.sub("[^A-Za-z0-9_.-]", "_", name[:31])


def comment(text: str) -> str:
    return text[:LONGEST_COMMENT].encode("unicode_escape").decode("ascii")[:LONGEST_COMMENT]


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(token=token, comment=comment)
    return environment
