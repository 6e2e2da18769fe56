"""What the firmware tools print: real transcripts against their index, and a small sample of each kind."""

import csv
import re

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import Output
from ansible_collections.linkup.rdma.plugins.module_utils.devices import flint, tool_errors
from ansible_collections.linkup.rdma.plugins.module_utils.devices.mstconfig import LinkType, read_link_types
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import reset
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware.burning import may_agree, with_one_more_yes
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware.compare import Burn, Policy
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.firmware.images import Image

ERROR_KINDS = {
    "config_query_failed": tool_errors.OTHER,
    "psid_mismatch": tool_errors.OTHER,
    "unsupported_device": tool_errors.UNSUPPORTED,
    "kernel_lockdown": tool_errors.LOCKDOWN,
}
EMULATED_FAILURES = {
    "same_declined.txt": (tool_errors.OTHER, "the same as"),
    "older_declined.txt": (tool_errors.OTHER, "older than"),
    "psid_mismatch.txt": (tool_errors.OTHER, "PSID mismatch"),
    "wrong_chip.txt": (tool_errors.OTHER, "intended for: ConnectX-3Pro only"),
    "wrong_format.txt": (tool_errors.OTHER, "requires an FS2 image type"),
    "empty_psid.txt": (tool_errors.OTHER, "Image PSID is"),
    "failsafe_mix.txt": (tool_errors.NOT_FAILSAFE, "non failsafe"),
    "semaphore.txt": (tool_errors.LOCKED, "semaphore"),
    "interrupted.txt": (tool_errors.OTHER, "Received signal 15"),
    "nonfailsafe_declined.txt": (tool_errors.NOT_FAILSAFE, "will not be failsafe"),
    "nonfailsafe_interrupted.txt": (tool_errors.OTHER, "Received signal 15"),
    "query_after_nonfailsafe_interrupt.txt": (tool_errors.NO_IMAGE, "No valid image found"),
}
SYNC, NEW_SYNC = "Reset-sync (relevant only for reset-level 3)", "Reset sync (relevant only for reset-level 3)"
METHOD = "Reset request method (relevant only for reset-level 3)"
PROMPT = "\n Do you want to continue ? (y/n) [n] : "


def transcripts(folder):
    with (folder / "index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert {row["file"] for row in rows} == {path.name for path in folder.glob("*.txt")}
    for row in rows:
        status = int(row.get("exit", row.get("error_kind") != "-"))
        yield row, Output(status, (folder / row["file"]).read_bytes().decode(errors="replace"), "")


def check_query(row, output):
    flash = flint.read_query(output)
    assert (flash.version or "absent", flash.psid) == (row["version"], row["psid"])
    assert flash.running == (None if row["running_version"] in ("-", row["version"]) else row["running_version"])
    assert flash.secure == ("secure-fw" in output.stdout)
    assert flash.guids or "N/A" in re.search("GUIDs?:.*", output.stdout).group()


def check_config(row, output):
    found, said = read_link_types(output), row["link_types"]
    before = {int(port): mode for port, mode in re.findall(r"P(\d)[= ](\w+)", said)}
    assert found == [LinkType(port, None, mode) for port, mode in before.items()]


def check_success(output):
    """Of a burn or a reset only a failure is read. What it did is read from the card afterwards."""
    assert flint.unanswered_question(output) is None
    assert tool_errors.read_tool_error(output).kind == tool_errors.OTHER


def test_each_public_transcript_is_read_as_its_index_says(field_data):
    read = 0
    for row, output in transcripts(field_data / "firmware-tools"):
        tool, deed = row["file"].split("_")[:2]
        print(row["file"])
        if tool == "mlxup":  # Linkup never runs it
            continue
        read += 1
        if row["error_kind"] != "-":
            assert tool_errors.read_tool_error(output).kind == ERROR_KINDS[row["error_kind"]]
            assert (flint.read_query(output), read_link_types(output)) == (None, None)
        elif tool.endswith("config"):
            check_config(row, output)
        elif deed in ("burn", "reset"):
            check_success(output)
        elif tool.endswith("reset"):
            assert reset.read_offers(output.stdout) == {"levels": [0, 3, 4], "types": [0], "sync": [1]}
        elif "verify" in row["command"]:
            assert flint.read_verify(output) == (None, False)
        else:
            check_query(row, output)
    assert read == 31


def test_each_transcript_of_the_emulated_card_is_read(field_data):
    versions = {"query.txt": ("2.40.5030", None), "query_pending.txt": ("2.42.5000", "2.40.5030")}
    for row, output in transcripts(field_data / "firmware-emulated"):
        print(row["file"])
        if row["file"] in versions:
            flash = flint.read_query(output)
            assert (flash.version, flash.running, flash.psid) == (*versions[row["file"]], "MT_1090120019")
            assert len(flash.identity) == 6
        elif output.ok:
            check_success(output)
        else:
            kind, words = EMULATED_FAILURES[row["file"]]
            error = tool_errors.read_tool_error(output)
            assert (error.kind, words in error.text) == (kind, True)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_query_gives_the_flash_and_not_the_product_version(line_end):
    lines = [
        "Image type:  FS4",
        "FW Version:  40.50.0426",
        "FW Version(Running):  40.9.1000",
        "Product Version:  rel-1_2_3",
        "Base GUID:  0002c90300000010  8",
        "Base MAC:  N/A",
        "PSID:  del0000000027",
    ]
    flash = flint.read_query(Output(0, line_end.join(lines), ""))
    assert flash == ("40.50.0426", "40.9.1000", "DEL0000000027", ["0002c90300000010"], [], False)


def test_a_star_is_not_a_pending_mode_and_a_late_error_keeps_the_rows():
    text = (
        "Configurations:   Default  Current  Next Boot\n"
        "*   LINK_TYPE_P1  IB(1) ETH(2) ETH(2)\n"
        "*RO LINK_TYPE_P2  IB(1) IB(1) ETH(2)\n"
        "-E- Failed to query some of the TLVs\n"
    )
    assert read_link_types(Output(3, text, "")) == [LinkType(1, "eth", "eth"), LinkType(2, "ib", "eth")]


def offer(monkeypatch, blocks):
    text = ""
    for title, offered in {"Reset-levels": "34", "Reset-types (relevant only for levels 3,4)": "0", **blocks}.items():
        rows = (f"{each}: a-b -{'Supported' if each in offered else 'Not Supported'}\n" for each in "01234")
        text += f"{title}:\n{''.join(rows)}\n"
    monkeypatch.setattr(reset, "find_program", lambda *names: names[0])
    monkeypatch.setattr(reset, "run", lambda *_, **__: Output(0, text, ""))


@pytest.mark.parametrize(
    ("blocks", "locked_down", "expected"),
    [
        ({}, False, []),
        ({}, True, None),
        ({SYNC: "012"}, False, ["--sync", "0"]),
        ({SYNC: "012"}, True, ["--sync", "1"]),
        ({SYNC: "1"}, False, ["--sync", "1"]),
        ({SYNC: "2"}, False, None),
        ({SYNC: "1", METHOD: "01"}, False, ["--sync", "1", "--method", "0"]),
        ({NEW_SYNC: "012", METHOD: "01"}, False, ["--sync", "0", "--method", "0"]),
        ({NEW_SYNC: "2", METHOD: "01"}, False, None),
        ({NEW_SYNC: "12", METHOD: "1"}, False, None),
    ],
)
def test_a_reset_names_its_level_its_method_and_who_carries_it_out(
    monkeypatch, tmp_path, blocks, locked_down, expected
):
    offer(monkeypatch, blocks)
    monkeypatch.setattr(reset, "PCI", tmp_path)
    monkeypatch.setattr(reset, "processes", list)
    commands = reset.reset_commands("0000:41:00.0", locked_down)
    if expected is None:
        assert commands == {}
    else:
        command = reset.choose_command("0000:41:00.0", commands)
        assert command == ["mstfwreset", "-d", "0000:41:00.0", "--level", "3", *expected, "-y", "reset"]
        assert reset.returns_early(command) == ("1" in expected)


@pytest.mark.parametrize(("vendor", "offered"), [("0x8086", True), ("0x15b3", False)])
def test_a_chip_that_is_also_a_pcie_switch_is_not_reset(monkeypatch, tmp_path, vendor, offered):
    offer(monkeypatch, {})
    monkeypatch.setattr(reset, "PCI", tmp_path)
    (tmp_path / "bridge/card").mkdir(parents=True)
    (tmp_path / "bridge/vendor").write_text(f"{vendor}\n")
    (tmp_path / "0000:41:00.0").symlink_to("bridge/card")
    assert bool(reset.reset_commands("0000:41:00.0", False)) == offered


def test_a_yes_goes_to_the_question_that_was_read():
    rom, aborted = "Use the ROM from the image file ? (y/n) [n] : ", f"not be failsafe{PROMPT}-E- Aborted by user\n"
    assert with_one_more_yes("", Output(1, aborted, "")) == "y"
    assert with_one_more_yes("y", Output(1, f"older than{PROMPT}{rom}{aborted}", "")) == "yny"


@pytest.mark.parametrize(
    ("question", "agreed"),
    [
        ("Note: The new FW version is older than the current FW version on flash.", True),
        ("An update is needed for the flash layout. The Operation is not failsafe", False),
        ("Image file ROM: FW is for device 4099, but Exp-ROM is for device 4103", False),
        ("You are about to replace current PSID on flash", False),
        ("Note: The new FW version is on a different branch", False),
    ],
)
def test_leave_to_downgrade_answers_no_other_question(question, agreed):
    output = Output(1, f"version is older than{PROMPT}{question}{PROMPT}-E- Aborted by user\n", "")
    burn = Burn("", flint.Flash("2.42.5000", None, "A", [], []), Image("A", "2.40.5030", True, "", "", ""))
    assert may_agree(flint.unanswered_question(output), burn, Policy({}, {}, downgrade=True)) == agreed
