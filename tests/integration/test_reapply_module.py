"""The module reapply, and the program that it installs, with two toy subjects."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.reapply import facts
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.packing import MODULE_UTILS, pack

SOURCE = "ab" * 32
MAIN = """
import sys
from toy.maintenance.reapply.run import main

def append(options, outcome):
    if not outcome.check_mode:
        open("/run/applied", "a").write(options["word"])

sys.exit(main(sys.argv[1:], {"early": append, "late": append}))
"""

pytestmark = pytest.mark.quick


@pytest.fixture
def rack(make_rack):
    return make_rack(1)


@pytest.fixture
def store(rack, tmp_path):
    program = tmp_path / "program"
    program.write_bytes(pack("toy", MAIN, [MODULE_UTILS / "maintenance/reapply/run.py"], facts.SOURCE_MARK + SOURCE))

    def store(subject, order=None, check=False, **options):
        entry = order and {"subject": subject, "order": order, "cards": ["0000:99:00.0"], "options": options}
        arguments = {"subject": subject, "entry": entry, "source": SOURCE, "upload": str(program)}
        return rack.module("node01", "reapply", arguments, check=check)

    return store


def installed(host):
    paths = (*facts.FILES, facts.PROGRAM, *facts.ENABLING_LINKS)
    return host.run(f"ls -d {' '.join(paths)}", check=False).stdout.split()


def test_a_boot_applies_the_entries_in_order_until_the_last_is_removed(rack, store):
    host = rack["node01"]
    planned = store("late", 20, check=True, word="b")
    assert installed(host) == []
    assert store("late", 20, word="b")["changes"] == planned["changes"] != []
    assert store("early", 10, word="a")["changes"] == [f"write {facts.STORED}"]
    assert not store("late", 20, word="b")["changed"]
    assert not host.exists("/run/applied")
    host.reboot()
    assert host.read("/run/applied") == "ab"

    host.run(f"truncate -s -100 {facts.PROGRAM}")
    assert store("early", 10, word="a")["changes"] == [f"install {facts.PROGRAM}"]
    assert store("early")["changes"] == [f"write {facts.STORED}"]
    assert store("late")["findings"] == []
    assert installed(host) == []


def test_one_subject_that_crashes_does_not_stop_the_next(rack, store):
    store("early", 10)
    store("late", 20, word="b")
    run = rack["node01"].run(facts.PROGRAM, check=False)
    assert (run.returncode, "KeyError" in run.stderr, rack["node01"].read("/run/applied")) == (1, True, "b")


def test_a_file_of_a_newer_release_is_neither_applied_nor_overwritten(rack, store):
    host = rack["node01"]
    store("late", 20, word="b")
    newer = host.read(facts.STORED).replace('"format": 1', '"format": 2')
    host.write(facts.STORED, newer)
    assert [finding["code"] for finding in store("late", 20, word="c")["findings"]] == ["reapply-file-unusable"]
    assert host.run(facts.PROGRAM, check=False).returncode == 1
    assert (host.read(facts.STORED), host.exists("/run/applied")) == (newer, False)
