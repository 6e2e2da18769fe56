"""Fixtures for the tests that use sandboxes."""

import contextlib
from pathlib import Path

import pytest

from lab.rack import Rack, why_unavailable


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A sandbox test is slow unless it is marked quick, so `make test` grows only on purpose."""
    for item in items:
        if Path(__file__).parent in item.path.parents and not item.get_closest_marker("quick"):
            item.add_marker(pytest.mark.slow)


@contextlib.contextmanager
def _racks():
    if reason := why_unavailable():
        pytest.skip(reason)
    with contextlib.ExitStack() as running:
        yield lambda hosts=2: running.enter_context(Rack(hosts, keep_bytecode=True))


@pytest.fixture
def make_rack():
    """Starts a rack from a list of HostSpecs or a count. It is stopped after the test."""
    with _racks() as make:
        yield make


@pytest.fixture(scope="module")
def make_shared_rack():
    """The same, for a rack that lasts until the end of the test file."""
    with _racks() as make:
        yield make
