"""Folders, archives and pasted text."""

import csv
import gzip
import html
import io
import json
import os
import shutil
import tarfile
from pathlib import Path
from unittest.mock import Mock

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources import archive
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.tree import LARGEST_FILE
from support.command import linkup
from support.hosts import healthy
from support.trees import report_on, survey_of, write_tree

DEVICE = "sys/class/infiniband/mlx5_0"
IBSTAT = """CA 'mlx5_0'
\tCA type: MT4123
\tFirmware version: 20.39.1002
\tNode GUID: 0x0002c90300000010
\tPort 1:
\t\tState: Initializing
\t\tPhysical state: LinkUp
\t\tRate: 200
\t\tBase lid: 65535
\t\tSM lid: 0
\t\tPort GUID: 0x0002c90300000011
\t\tLink layer: InfiniBand
"""


def codes(host):
    return [finding.code for finding in host.findings]


@pytest.fixture
def tree(tmp_path):
    return write_tree(healthy(state="INIT"), tmp_path / "node07")


@pytest.mark.parametrize("kind", ["tar", "gztar", "xztar"])
def test_an_archive_reads_as_its_folder_does(tree, kind):
    packed = Path(shutil.make_archive(tree, kind, tree.parent, tree.name))
    assert report_on(packed) == report_on(tree)
    assert codes(report_on(packed)["node07"]) == ["no-subnet-manager"]


def test_a_zip_is_read(tree):
    assert codes(report_on(Path(shutil.make_archive(tree, "zip", tree)))["node07"]) == ["no-subnet-manager"]


@pytest.mark.parametrize("part", ["sys", "sys/class", "sys/class/infiniband"])
def test_any_top_of_sysfs_will_do(tree, part):
    assert [port.state for port in survey_of(tree / part).ports] == ["INIT"]


def test_a_text_beside_a_folder_is_read_too(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/notes.txt").write_text("It worked on Monday.")
    (tmp_path / "ibstat.txt").write_text(IBSTAT)
    assert [port.state for port in survey_of(tmp_path).ports] == ["INIT"]


def test_a_folder_that_may_not_be_read_is_refused(tree, monkeypatch):
    monkeypatch.setattr(os, "listdir", Mock(side_effect=PermissionError(13, "Permission denied")))
    with pytest.raises(InvalidValue, match="node07: Permission denied"):
        survey_of(tree)


def test_a_sosreport_without_sysfs_is_read_from_its_commands(tmp_path):
    (tmp_path / "sos_commands/infiniband").mkdir(parents=True)
    (tmp_path / "sos_commands/infiniband/ibstat").write_text(IBSTAT)
    assert [port.guid for port in survey_of(tmp_path).ports] == ["0x0002c90300000011"]


@pytest.mark.parametrize("target", ["{outside}", "../../../../../outside", "board_id"])
def test_a_link_never_leads_out_of_the_tree(tree, target):
    outside = tree.parent / "outside"
    outside.write_text("not of this host")
    (tree / DEVICE / "board_id").unlink()
    (tree / DEVICE / "board_id").symlink_to(target.format(outside=outside))
    assert survey_of(tree).ports[0].psid is None


def test_an_absolute_link_is_resolved_inside_the_tree(tree):
    (tree / DEVICE / "board_id").rename(tree / "etc/moved")
    (tree / DEVICE / "board_id").symlink_to("/etc/moved")
    assert survey_of(tree).ports[0].psid == "MT_0000000223"


def test_a_pipe_in_a_tree_is_not_opened(tree):
    (tree / DEVICE / "fw_ver").unlink()
    os.mkfifo(tree / DEVICE / "fw_ver")
    assert survey_of(tree).ports[0].firmware is None


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [("MOST_ENTRIES", 10, "10 entries"), ("DEEPEST", 3, "3 directories deep"), ("LARGEST_ARCHIVE", 100, "holds more")],
)
def test_an_archive_past_a_limit_is_refused(tree, monkeypatch, limit, value, words):
    monkeypatch.setattr(archive, limit, value)
    with pytest.raises(InvalidValue, match=words):
        survey_of(Path(shutil.make_archive(tree, "tar", tree)))


def test_an_archive_is_never_unpacked_under_its_names(tmp_path):
    with tarfile.open(tmp_path / "odd.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo(str(tmp_path / "stray")), io.BytesIO())
    survey_of(tmp_path / "odd.tar")
    assert os.listdir(tmp_path) == ["odd.tar"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("cut.tar.gz", b"\x1f\x8b\x08", "damaged or cut short"),
        ("bent.tar.gz", gzip.compress(bytes(10240))[:-8] + bytes(8), "CRC check failed"),
        ("cut.tar", tarfile.TarInfo("a").tobuf(), "a header is missing or broken"),
        ("bent.tar", tarfile.TarInfo("a").tobuf() + b"x" * 1024 + bytes(1024), "a header is missing or broken"),
        ("cut.zip", b"PK", "damaged or cut short"),
        ("program.txt", b"\x7fELF\x02\x01" + bytes(100), "not text"),
        ("many.txt", b"".join(b"CA 'mlx5_%d'\nPort 1:\nState: Down\n" % n for n in range(2049)), "2,048 ports"),
        ("huge.json", None, "larger than 16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_reason(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content or b'{"' + b"x" * LARGEST_FILE)
    with pytest.raises(InvalidValue, match=f"{name}.*{words}"):
        survey_of(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        IBSTAT.replace("\n", "\r\n"),
        "\ufeff" + IBSTAT,
        IBSTAT.replace("\t", "\xa0" * 4).replace("'", "\u2019"),
        "".join(f"> {line}\n\n" for line in IBSTAT.splitlines()),
        f"Any ideas?\n```\n$ ibstat\n{IBSTAT}```\n$ systemctl status\n  State: running\n",
        f"{IBSTAT}$ nmstatectl show\n  state: down\n  State: inactive\n  rate: 5\n",
        f"```{IBSTAT.strip()}```",
        f"[code]{IBSTAT.strip()}[/code]",
        "".join(f"&gt; {html.escape(line)}\n" for line in IBSTAT.splitlines()),
        "".join(f"node01: {line}\n" for line in IBSTAT.splitlines()),
        f"\x1b]0;root@a\x07[root@a ~]# ibstat\r\n\x1b[?2004l{IBSTAT}[root@b ~]# exit\n",
        f"{IBSTAT}[root@a ~]# ibstat\n{IBSTAT}",
        IBSTAT.partition("\t\tLink layer")[0],
        IBSTAT.replace("Initializing", "Down") + IBSTAT,
    ],
)
def test_a_paste_reads_alike_however_it_was_sent(tmp_path, text):
    (tmp_path / "clean").write_text(IBSTAT)
    (tmp_path / "sent").write_bytes(text.encode())
    assert survey_of(tmp_path / "sent").ports == survey_of(tmp_path / "clean").ports != []


TWIN = IBSTAT.replace("Initializing", "Active").replace("0000001", "0000002")


def labelled(**texts):
    """With the hosts' lines mixed, as pdsh prints them."""
    columns = ([f"{name}: {line}\n" for line in text.splitlines()] for name, text in texts.items())
    return "".join(line for row in zip(*columns, strict=True) for line in row)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (f"Help!\n[root@bad ~]# ibstat\n{IBSTAT}admin@good:~$ ibstat\n{TWIN}", ["bad", "good"]),
        (f"> bad:~ # ibstat\n{IBSTAT}> good:/tmp # ibstat\n{TWIN}", ["bad", "good"]),
        (f"bad | CHANGED | rc=0 >>\n{IBSTAT}good | CHANGED | rc=0 >>\n{TWIN}", ["bad", "good"]),
        (labelled(bad=IBSTAT, good=TWIN), ["bad", "good"]),
        (f"This one fails:\n{IBSTAT}and this one works:\n{TWIN}", ["mail", "mail#2"]),
        (f"{IBSTAT}[root@good ~]# ibstat\n{TWIN}", ["mail", "good"]),
    ],
    ids=["prompts", "suse", "ansible", "pdsh", "prose", "one prompt"],
)
def test_a_working_twin_in_the_same_text_does_not_hide_the_fault(tmp_path, text, names):
    (tmp_path / "mail.txt").write_text(text)
    found = {name: codes(host) for name, host in report_on(tmp_path / "mail.txt").items()}
    assert found == {names[0]: ["no-subnet-manager"], names[1]: []}


@pytest.mark.parametrize(("command", "found"), [("lsmod", ["rdma-driver-not-loaded"]), ("lsmod | head -2", [])])
def test_a_list_of_modules_that_was_cut_proves_nothing(tmp_path, command, found):
    card = "41:00.0 Infiniband controller: Mellanox Technologies MT28908 Family [ConnectX-6]"
    (tmp_path / "a").write_text(f"{card}\n$ {command}\nModule    Size  Used by\nxfs   16384  1\n")
    assert codes(report_on(tmp_path / "a")["a"]) == found


def test_sysfs_as_tar_pads_it_reads_alike(tree):
    before = report_on(tree)
    for path in filter(Path.is_file, (tree / "sys").rglob("*")):
        path.write_bytes(path.read_bytes().ljust(4096, b"\0"))
    assert report_on(tree) == before


@pytest.mark.parametrize("lost", [DEVICE, "sys/bus/pci/devices/0000:41:00.0/device"])
def test_what_a_copy_has_lost_is_no_fault(tree, lost):
    (tree / "sys/bus/pci/devices/0000:41:00.0/infiniband/mlx5_0").mkdir(parents=True)
    shutil.rmtree(tree / DEVICE)
    (tree / lost).unlink(missing_ok=True)
    assert codes(report_on(tree)["node07"]) == []


@pytest.mark.parametrize("emptied", ["dev/infiniband/uverbs0", "sys/class/infiniband_verbs/uverbs0/ibdev"])
def test_a_device_node_or_a_value_that_was_not_copied_is_unknown(tree, emptied):
    (tree / emptied).parent.mkdir(parents=True, exist_ok=True)
    (tree / emptied).write_text("")
    assert codes(report_on(tree)["node07"]) == ["no-subnet-manager"]


def test_a_name_that_is_not_utf8_does_not_break_the_report(tree):
    shutil.copytree(tree / DEVICE, tree / f"{DEVICE}\udcff", symlinks=True)
    hosts = report_on(tree.rename(tree.with_name("n\udcff")))
    assert [(name, "mlx5_0" in host.model_dump_json()) for name, host in hosts.items()] == [("n?", True)]


def test_two_files_of_one_name_are_two_hosts(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "ibstat.txt").write_text(IBSTAT)
    assert list(report_on(*sorted(tmp_path.glob("*/*")))) == ["ibstat", f"{tmp_path}/b/ibstat.txt"]


def test_the_command_exits_by_what_it_found(tree, tmp_path):
    found = linkup("doctor", tree, "--json", "--junit", tmp_path / "out.xml")
    assert (found.returncode, json.loads(found.stdout)["hosts"]["node07"]["verdict"]) == (1, "failed")
    assert "no-subnet-manager" in (tmp_path / "out.xml").read_text()
    absent = linkup("doctor", tmp_path / "absent")
    assert (absent.returncode, absent.stderr) == (2, f"{tmp_path}/absent: No such file or directory.\n")


def index_of(folder):
    with (folder / "index.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def test_each_public_tree_is_read_as_its_index_says(field_data):
    def of(cell, port):
        return dict(part.split("=") for part in cell.split("; "))[port.name] if "=" in cell else cell

    for row in index_of(field_data / "sysfs"):
        path = field_data / "sysfs" / f"{row['name']}.tar.gz"
        ports = survey_of(path).ports
        assert sorted(port.name for port in ports) == sorted(row["ports"].split(","))
        for port in ports:
            assert (port.state, port.physical_state) == tuple(of(row[key], port)[3:] for key in ("state", "phys_state"))
            assert port.rate_gbps == float(of(row["rate"], port).split()[0])
            assert (port.link_layer, port.firmware, port.psid) == (row["link_layer"], row["firmware"], row["board_id"])
        assert report_on(path)[row["name"]].has_error == ("INIT" in row["state"])


@pytest.mark.parametrize(
    ("name", "active", "others"),
    [
        ("ibstat-cx7-all-active", 9, []),
        ("ibstat-cx7-eth-down", 9, ["Disabled"] * 3),
        ("ibstat-cx7-polling", 10, ["Disabled", "Polling"]),
        ("ibstat-vf-all-active", 9, []),
        ("ibstat-vf-ibpanic", 8, []),
        ("ibstat-vf-down-linkup", 0, ["LinkUp"]),
        ("ibstat-cx4-init", 0, ["LinkUp"]),
        ("ibstatus-vf-active", 9, []),
        ("ibstatus-azure", 2, []),
        ("ibv_devinfo-cx2-roce", 2, []),
        ("ibv_devinfo-cx5-vf", 1, []),
        ("esxcli-rdma-device-list", 2, []),
    ],
)
def test_the_ports_of_public_pastes(field_data, name, active, others):
    ports = survey_of(field_data / "host-tools" / f"{name}.txt").ports
    assert sum(port.is_active for port in ports) == active
    assert sorted(port.physical_state for port in ports if not port.is_active) == others


@pytest.mark.parametrize(("name", "link"), [("cx7", (32, 16, 32, 16)), ("cx6dx", (16, 16, 16, 16))])
def test_the_pcie_links_of_public_pastes(field_data, name, link):
    assert [card.pcie for card in survey_of(field_data / f"host-tools/lspci-vvv-{name}.txt").cards] == [link]


def test_no_public_paste_of_a_healthy_host_has_an_error(field_data):
    patterns = ["*active*", "*healthy*", "*azure*", "ibv_devinfo-cx*", "lspci-[nv]*", "lsmod*", "esxcli*", "*-cx2*"]
    paths = {path for pattern in patterns for path in (field_data / "host-tools").glob(pattern)}
    errors = {name: codes(host) for path in paths for name, host in report_on(path).items() if host.has_error}
    assert (len(paths), errors) == (18, {})
