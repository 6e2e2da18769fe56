"""What docs/architecture.md calls public is only ever added to."""

import pytest

from surface.record import record, recorded
from surface.take import PARTS


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.__name__)
def test_the_surface_is_as_recorded(part):
    before, now = recorded(part), set(part())
    assert sorted(before - now) == [], "users rely on this, and it was removed or changed"
    assert sorted(now - before) == [], "this is new: run make docs"


def test_recording_takes_an_addition_and_never_a_removal(tmp_path):
    def options():
        return ["kept", "new"]

    (tmp_path / "options.json").write_text('["kept", "removed"]')
    assert record(options, tmp_path) == ["removed"]
    assert recorded(options, tmp_path) == {"kept", "new", "removed"}
