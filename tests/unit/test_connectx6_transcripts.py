"""What the real tools printed on an emulated ConnectX-6, against what the card held afterwards."""

import csv
import re

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import Output
from ansible_collections.linkup.rdma.plugins.module_utils.devices import flint, mstconfig, tool_errors
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.saved_answers import is_pending
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import reset

# Where the card's state, as the index has it, is not what this query shows.
SHOWN_INSTEAD = {
    "config_array_query": {},
    "config_array_elements": {f"PCI_DOWNSTREAM_PORT_OWNER[{n}]": 2 for n in (2, 3)},
}
ERROR_KINDS = {
    "flint_locked_read": tool_errors.LOCKED,
    "flint_locked_burn": tool_errors.LOCKED,
    "flint_burn_again": tool_errors.ALREADY_STAGED,
    "flint_lockdown": tool_errors.LOCKDOWN,
    "config_lockdown": tool_errors.LOCKDOWN,
    "reset_lockdown": tool_errors.LOCKDOWN,
}
LEVELS = {"reset_query_reboot_only": [4], "reset_query_none": [], "reset_lockdown": []}


@pytest.fixture
def transcripts(field_data):
    directory = field_data / "firmware-connectx6"
    with (directory / "index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))

    def of(tool):
        for row in (row for row in rows if tool in row["command"]):
            path = directory / row["file"]
            print(path.stem)
            output = Output(int(row["exit"]), path.read_bytes().decode(errors="replace"), "")
            yield path.stem, row["command"], row["the card afterwards"], output

    return of


def check_error(name, output):
    error = tool_errors.read_tool_error(output, locked_down="lockdown" in name)
    assert error.kind == ERROR_KINDS.get(name, tool_errors.OTHER)
    is_quoted = error.text.split("; ")[-1] in " ".join(output.stdout.split())
    assert is_quoted or flint.unanswered_question(output) or not output.stdout.strip()


def test_each_query_shows_what_is_pending_and_each_set_what_it_would_store(transcripts):
    read = 0
    for name, command, afterwards, output in transcripts("mstconfig"):
        read += 1
        settings = mstconfig.read_settings(output)
        pending = {key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", afterwards)}
        if not output.ok:
            check_error(name, output)
        if " query" in command and settings:
            shown = {key: mstconfig.number_in(each.next_boot) for key, each in settings.items() if each.is_pending}
            assert shown == SHOWN_INSTEAD.get(name, pending)
            assert is_pending(output.stdout) == bool(shown)
            assert len(settings) == len(re.findall(r"(?m)^[ *]{9}[A-Z]\S+ +(?!Array)\S", output.stdout))
            modes = [(each.current, each.next_boot) for each in mstconfig.read_link_types(output) or ()][:1]
            assert (modes == [("ib", "eth")]) == (pending.get("LINK_TYPE_P1") == 2)
        elif " query" in command:
            assert not output.ok or name in SHOWN_INSTEAD
        elif " set " in command and output.ok:
            new = {key: mstconfig.number_in(row["New"]) for key, row in mstconfig.read_table(output.stdout).items()}
            assert new
            assert all(pending.get(key, number) == number for key, number in new.items())
            assert ("power cycle" in output.stdout) == (name == "config_power_cycle")
    assert read == 67


def test_each_flash_query_gives_the_versions_and_each_failure_its_kind(transcripts):
    read = 0
    for name, command, afterwards, output in transcripts("mstflint"):
        read += 1
        version, psid, running, running_psid = re.match(r"flash (\S+) (\S+), running (\S+) (\w+)", afterwards).groups()
        flash = flint.read_query(output)
        if not output.ok:
            check_error(name, output)
        elif " query" in command:
            # A plain query gives the PSID that runs, and only the firmware knows the version that runs.
            is_direct = "--no_fw_ctrl" in command
            assert (flash.version, flash.psid) == (version, psid if is_direct else running_psid)
            assert is_direct or (flash.running or flash.version) == running
            assert flash.secure == ("secure" in name)
        assert bool(flint.unanswered_question(output)) == (name == "flint_older_declined")
    assert read == 27


def test_each_reset_query_gives_its_levels_and_each_failure_its_reason(transcripts):
    read = 0
    for name, command, _, output in transcripts("mstfwreset"):
        read += 1
        if command.endswith(" query"):
            assert reset.read_offers(output.stdout).get("levels", []) == LEVELS.get(name, [3, 4])
        if not output.ok:
            check_error(name, output)
    assert read == 14
