"""A capture that a release made still tells all that it told that release."""

import json

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.plain import plain
from ansible_collections.linkup.rdma.plugins.module_utils.survey import read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import SUFFIX, from_capture, parse_capture
from support.command import CHECKOUT

CAPTURES = CHECKOUT / "tests/fixtures/captures"
# What the release that wrote format 1 read in each capture.
SURVEYS = json.loads((CAPTURES / "format-1-surveys.json").read_text())


def losses(then, now, path=""):
    """The values that today's survey lacks. It may have more."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [
            each for key in then for each in losses(then[key], now.get(key, now.get(RENAMED.get(key))), f"{path}.{key}")
        ]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [each for at, pair in enumerate(zip(then, now, strict=True)) for each in losses(*pair, f"{path}[{at}]")]
    return [] if then in (None, now) else [path]


# Today's names of what the first release's survey had.
RENAMED = {
    "stack": "drivers",
    "kernels": "kernel",
    "firmware": "cards",
    "managers": "backends",
    "manager": "backend",
    "mlx4_persistence": "mlx4_file",
}


def todays_survey(capture):
    survey = plain(read_survey(from_capture(capture).evidence))
    facts = {then: survey["facts"][now] for then, now in RENAMED.items() if now in survey["facts"]}
    return survey["facts"] | facts | survey["facts"]["mpi"] | survey


@pytest.mark.parametrize("host", SURVEYS)
def test_nothing_is_lost(host):
    capture = parse_capture((CAPTURES / "format-1" / f"{host}{SUFFIX}").read_bytes())
    assert losses(SURVEYS[host], todays_survey(capture)) == []
