"""The command with paths that it cannot read or write. No host is contacted."""

import json
import os
import re
import subprocess

import pytest

from support.command import CHECKOUT, LINKUP, linkup

CAPTURE = CHECKOUT / "tests/fixtures/captures/format-1/host-003.linkup.json"
# Without its capabilities, root is held to a file's permissions as any owner is.
UNPRIVILEGED = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def run_linkup(*arguments, under=(), stdout=subprocess.PIPE, stderr=subprocess.PIPE):
    environment = {**os.environ, "PYTHONPATH": str(CHECKOUT / "collections"), "PYTHONUNBUFFERED": ""}
    command = [*under, *LINKUP, *map(str, arguments)]
    return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, text=True)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("arguments", [["schema"], ["--help"], ["probe", "--help"], ["doctor", CAPTURE]], ids=str)
def test_a_full_disk_behind_standard_output_is_named(arguments):
    with open("/dev/full", "w") as full:
        run = run_linkup(*arguments, stdout=full)
    assert (run.returncode, run.stderr) == (2, "Cannot write to standard output: No space left on device.\n")


def test_a_closed_pipe_is_not_taken_for_a_bad_host_and_the_files_are_still_written(closed_pipe, tmp_path):
    run = run_linkup("doctor", CAPTURE, "--html", tmp_path / "report.html", stdout=closed_pipe)
    assert (run.returncode, run.stderr) == (2, "Cannot write to standard output: Broken pipe.\n")
    assert "host-003" in (tmp_path / "report.html").read_text()


def test_standard_error_may_be_the_same_closed_pipe(closed_pipe):
    assert run_linkup("schema", stdout=closed_pipe, stderr=closed_pipe).returncode == 2


# The export's limit leaves room for each file that it compiles on its way.
@pytest.mark.parametrize(("limit", "arguments"), [(50000, ["probe", "--export"]), (99, ["doctor", CAPTURE, "--html"])])
def test_a_file_that_cannot_be_finished_leaves_the_earlier_one(tmp_path, limit, arguments):
    (tmp_path / "file").write_text("earlier")
    limited = ["env", "PYTHONDONTWRITEBYTECODE=1", "prlimit", f"--fsize={limit}"]
    run = run_linkup(*arguments, tmp_path / "file", under=limited)
    assert (run.returncode, "File too large" in run.stderr) == (2, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "earlier"}


def test_a_link_to_itself_is_no_place_for_a_report(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    run = linkup("doctor", CAPTURE, "--junit", tmp_path / "loop")
    assert (run.returncode, run.stderr.count("\n"), "Too many levels of symbolic links" in run.stderr) == (2, 1, True)


@pytest.mark.parametrize(
    ("closed", "words"),
    [
        ("", ": Permission denied."),
        ("more", ": Permission denied."),
        ("group_vars/all", "Permission denied"),
        ("group_vars", ": this user may not enter the directory"),
        ("host_vars", ": this user may not enter the directory"),
    ],
)
def test_a_closed_folder_of_the_inventory_is_named(tmp_path, closed, words):
    (tmp_path / "hosts").write_text("node01.example\n")
    (tmp_path / closed).mkdir(parents=True, exist_ok=True)
    (tmp_path / closed).chmod(0)
    run = run_linkup("check", "-i", tmp_path, under=UNPRIVILEGED)
    (tmp_path / closed).chmod(0o700)
    assert (run.returncode, "Traceback" in run.stderr) == (2, False)
    assert (str(tmp_path / closed) in run.stderr, words in run.stderr) == (True, True), run.stderr


def test_without_a_home_folder_only_an_inventory_cannot_be_read():
    homeless = {"HOME": "/dev/null", "ANSIBLE_LOCAL_TEMP": "~/.ansible/tmp"}
    for arguments in (["doctor", CAPTURE], ["explain", "link-polling"]):
        run = linkup(*arguments, env=homeless)
        assert (run.returncode, run.stderr) == (0, "")
    run = linkup("check", "-i", "node01.example,", env=homeless)
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert run.stderr.startswith("Ansible cannot start: Unable to create local directories")


def test_a_bad_setting_of_ansible_s_is_named():
    run = linkup("check", "-i", "node01.example,", env={"ANSIBLE_FORKS": "many"})
    assert (run.returncode, run.stderr.count("\n"), "'many'" in run.stderr) == (2, 1, True)


@pytest.mark.parametrize(
    ("path", "stream"), [("/dev/stdout", "stdout"), ("/dev/stderr", "stderr"), ("/dev/fd/1", "stdout")]
)
def test_a_report_to_a_stream_keeps_the_log_behind_it(tmp_path, path, stream):
    alone = run_linkup("doctor", CAPTURE, "--prometheus", tmp_path / "alone")
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        assert run_linkup("doctor", CAPTURE, "--prometheus", path, **{stream: log}).returncode == 0
    wanted = "earlier\n" + getattr(alone, stream) + (tmp_path / "alone").read_text()
    time_of_run = re.compile(r"(?m) [0-9]{10}$")
    assert time_of_run.sub("", (tmp_path / "log").read_text()) == time_of_run.sub("", wanted)


def test_a_name_that_the_locale_cannot_spell_is_still_reported(tmp_path):
    (tmp_path / "n\u0153ud.linkup.json").write_bytes(CAPTURE.read_bytes())
    table, stored = (linkup("doctor", tmp_path, *more, env={"PYTHONIOENCODING": "ascii"}) for more in ([], ["--json"]))
    assert (table.returncode, table.stdout.splitlines()[1].split()[0]) == (0, r"n\u0153ud")
    assert (stored.returncode, list(json.loads(stored.stdout)["hosts"])) == (0, ["n\u0153ud"])


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["doctor", CAPTURE], 2), (["check", "-i", "node01.example,"], 2), (["image", "."], 2), (["explain"], 0)],
)
def test_a_current_folder_that_is_gone_is_named_where_it_is_needed(tmp_path, arguments, status):
    run = run_linkup(*arguments, under=["sh", "-c", 'cd "$0" && rmdir "$0" && exec "$@"', tmp_path])
    said = "The current directory has been removed. Change to one that exists.\n" if status else ""
    assert (run.returncode, run.stderr) == (status, said)
