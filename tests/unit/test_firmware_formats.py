"""What is kept between runs. The samples are as a release wrote them: never edit one, but add a folder."""

import json
import shutil
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue, Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.base.outcome import Outcome
from ansible_collections.linkup.rdma.plugins.module_utils.devices.flint import Flash
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import journal, marks
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware.images import Image
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.notes import read_note
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.firmware import cache
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.firmware.canary import firmware_key

SAMPLES = Path(__file__).parents[1] / "fixtures/firmware/format-1"
PCI, PSID, VERSION = "0000:41:00.0", "MT_0000000223", "20.39.1002"


def as_newer(path):
    return json.dumps(json.loads(path.read_text()) | {"format": 2})


def test_a_journal_of_format_1_is_read_and_written(tmp_path, monkeypatch):
    text = (SAMPLES / "journal.json").read_text()
    before = Flash("20.31.1014", None, PSID, ["0002c90300000010"], ["0002c9000010"], secure=False)
    changes = [f"firmware {VERSION}", "eth on port 1"]
    record = journal.Journal(
        links=[journal.Link(1, "InfiniBand", active=True)],
        attempts=[journal.Attempt("reset", "5d1f0c3e-8a54-4b0e-9c57-2f6b7a1d9e40", changes)],
        burn=journal.BurnRecord(before, PSID, VERSION, "2026-01-02T03:04:05Z", journal.path_of(PCI, "backup.bin")),
        switched_mode=True,
        unsettled=True,
    )
    assert journal.parse(text) == record
    monkeypatch.setattr(journal, "DIRECTORY", str(tmp_path))
    journal.save(PCI, record)
    assert (tmp_path / f"{PCI}.json").read_text() == text


@pytest.mark.parametrize("text", [as_newer(SAMPLES / "journal.json"), '{"format": 1}', "[]", "{"])
def test_a_newer_or_damaged_journal_is_not_taken_for_an_empty_one(text):
    assert journal.parse(text) is None


def test_a_canarys_note_of_format_1_is_read_and_a_newer_one_is_refused(tmp_path):
    (note,) = shutil.copytree(SAMPLES / "canaries", tmp_path / ".linkup/canaries").iterdir()
    change = firmware_key(PSID, VERSION)
    mark = read_note(tmp_path, change)
    assert (mark.canary, [(port.card, port.connector, port.carried) for port in mark.ports]) == (
        "node02",
        [(PCI, 1, True)],
    )
    note.write_text(as_newer(note))
    with pytest.raises(InvalidValue, match="newer Linkup"):
        read_note(tmp_path, change)


def test_a_cached_reading_of_format_1_is_used_and_a_newer_one_is_made_again(tmp_path, monkeypatch):
    path = "/srv/firmware/fw.bin"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "_stamp", lambda _: "12 16384 1767323045000000000 1767323045000000000")
    monkeypatch.setattr(cache, "read_file", lambda *_: [])
    cache.images_in(path, path)
    (note,) = cache.cache_directory().iterdir()
    shutil.copy(SAMPLES / "reading.json", note)
    assert cache.images_in(path, path) == [Image(PSID, VERSION, True, "ab" * 32, path, path)]
    note.write_text(as_newer(note))
    assert cache.images_in(path, path) == []


def test_canary_marks_of_format_1_are_read_written_once_and_cleared(tmp_path, monkeypatch):
    text, path = (SAMPLES / "marks.json").read_text(), tmp_path / "state/canaries.json"
    port = marks.OwedPort(PCI, 1, PCI, 1, "InfiniBand", active=True, carried=True, min_rate=200.0)
    mark = marks.Mark(f"{PSID}-{VERSION}", "node02", "pin the old version", [port])
    assert marks.parse(text) == [mark]
    monkeypatch.setattr(marks, "PATH", str(path))

    def changes(add=(), clear=(), check_mode=False):
        marks.converge(add, clear, outcome := Outcome(check_mode))
        return len(outcome.changes)

    assert (changes([mark], check_mode=True), path.parent.exists()) == (1, False)
    assert (changes([mark]), changes([mark._replace(ports=[])]), path.read_text()) == (1, 0, text)
    assert (changes(clear=[mark]), changes(clear=[mark]), path.exists()) == (1, 0, False)
    path.write_text(newer := as_newer(SAMPLES / "marks.json"))
    with pytest.raises(Refusal, match="newer Linkup"):
        changes([mark])
    assert path.read_text() == newer


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "marks": [{"change": 1}]}'])
def test_damaged_marks_are_not_taken_for_none(text):
    assert marks.parse(text) is None
