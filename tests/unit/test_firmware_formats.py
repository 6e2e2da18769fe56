"""What is kept between runs. The samples are as a release wrote them: never edit one, but add a folder."""

import json
import shutil
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.firmware import journal
from ansible_collections.linkup.rdma.plugins.module_utils.firmware.flint import Flash
from ansible_collections.linkup.rdma.plugins.module_utils.firmware.images import Image
from ansible_collections.linkup.rdma.plugins.plugin_utils.firmware import cache
from ansible_collections.linkup.rdma.plugins.plugin_utils.firmware.trials import Entry, Ledger, Trial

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
    monkeypatch.setattr(journal, "FOLDER", str(tmp_path))
    journal.save(PCI, record)
    assert (tmp_path / f"{PCI}.json").read_text() == text


@pytest.mark.parametrize("text", [as_newer(SAMPLES / "journal.json"), '{"format": 1}', "[]", "{"])
def test_a_newer_or_damaged_journal_is_not_taken_for_an_empty_one(text):
    assert journal.parse(text) is None


def test_a_canarys_note_of_format_1_is_read_and_a_newer_one_is_refused(tmp_path):
    (note,) = shutil.copytree(SAMPLES / "canaries", tmp_path / ".linkup/canaries").iterdir()
    trial = Trial.of_firmware(PSID, VERSION)
    assert Ledger(tmp_path).read(trial) == Entry(canary="node02", addressed=[(PCI, 1)])
    note.write_text(as_newer(note))
    with pytest.raises(InvalidValue, match="newer Linkup"):
        Ledger(tmp_path).read(trial)


def test_a_cached_reading_of_format_1_is_used_and_a_newer_one_is_made_again(tmp_path, monkeypatch):
    path = "/srv/firmware/fw.bin"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "_stamp", lambda _: "12 16384 1767323045000000000 1767323045000000000")
    monkeypatch.setattr(cache, "read_file", lambda *_: [])
    cache.images_in(path, path)
    (note,) = cache.cache_folder().iterdir()
    shutil.copy(SAMPLES / "reading.json", note)
    assert cache.images_in(path, path) == [Image(PSID, VERSION, True, "ab" * 32, path, path)]
    note.write_text(as_newer(note))
    assert cache.images_in(path, path) == []
