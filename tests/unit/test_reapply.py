"""What the plan and validate make of the settings that a host applies again at boot."""

import subprocess
import sys

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.reapply import facts
from ansible_collections.linkup.rdma.plugins.plugin_utils.core import reapply
from support.hosts import healthy
from support.racks import make_rack
from support.reapply import stored

ENTRY = facts.Entry("toy", 10, ["0000:41:00.0"], {"count": 8})


def surveyed(builder):
    return make_rack({"a": builder}).hosts["a"]


def test_a_current_host_and_one_that_stores_nothing_need_no_step():
    host = surveyed(stored(healthy(), ENTRY))
    assert (reapply.reapply_step(host, "toy", ENTRY), reapply.not_persistent(host, "toy", ENTRY)) == (None, None)
    assert reapply.reapply_step(host, "other", None) is None
    assert reapply.reapply_step(surveyed(healthy()), "toy", None) is None


@pytest.mark.parametrize("lost", [*facts.FILES, facts.PROGRAM, *facts.ENABLING_LINKS])
def test_each_part_that_is_lost_is_reported_and_planned(lost):
    host = surveyed(stored(healthy(), ENTRY).without(lost))
    assert len(reapply.reapply_step(host, "toy", ENTRY).changes) == 1
    assert reapply.not_persistent(host, "toy", ENTRY).code == "settings-not-persistent"


def test_the_program_of_another_release_is_replaced_but_is_no_fault():
    host = surveyed(stored(healthy(), ENTRY).text(facts.PROGRAM, facts.SOURCE_MARK + "0" * 64))
    assert [change.target for change in reapply.reapply_step(host, "toy", ENTRY).changes] == [facts.PROGRAM]
    assert reapply.not_persistent(host, "toy", ENTRY) is None


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2, "entries": []}', '{"format": 1, "entries": [{}]}'])
def test_an_unusable_file_is_reported(text):
    host = surveyed(healthy().text(facts.STORED, text))
    assert reapply.not_persistent(host, "toy", ENTRY).code == "reapply-file-unusable"


def test_format_1_stays_readable():
    entry = '{"subject": "toy", "order": 10, "cards": ["0000:41:00.0"], "options": {"count": 8}}'
    assert facts.parse_entries(f'{{"format": 1, "entries": [{entry}]}}') == [ENTRY]


def test_the_program_imports_every_subject_with_the_standard_library_alone(tmp_path):
    (tmp_path / "program").write_bytes(reapply.reapply_program())
    assert "--check" in subprocess.check_output([sys.executable, "-IS", tmp_path / "program", "--help"], text=True)
