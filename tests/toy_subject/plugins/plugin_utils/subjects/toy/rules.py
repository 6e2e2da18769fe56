"""Finds the toy's fault."""

from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ....module_utils.subjects.toy.facts import NOTE
from ...core.cluster import Host
from .plan import step_for
from .variables import ToySettings


def wrong_note(host: Host) -> Iterator[Finding]:
    if step := step_for(host, NOTE, ToySettings.of(host.settings).toy_note):
        yield Finding("toy-note-wrong", WHOLE_HOST, f"{NOTE} differs", step.args.value, "run provision")
