"""The stored form of evidence, which is also that of a baseline. The samples are never rewritten."""

import json
import os
from pathlib import Path
from unittest.mock import Mock

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.api import OPENSM_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.survey import read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import from_capture, parse_capture, to_capture
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.collected import Collected
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.saving import save_captures
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.ssh import unreachable
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.tree import Directory
from support.command import linkup
from support.hosts import healthy
from support.trees import capture_of, report_on, survey_of

FORMAT_1 = Path(__file__).parents[1] / "fixtures/captures/format-1"
LATER = '{"host": {"name": "node01"}, "format": 2}'


def reopened(stored):
    return read_survey(from_capture(parse_capture(json.dumps(stored).encode())).evidence)


def test_captures_of_format_1_still_open():
    # One at a time, since they are of different racks.
    hosts = {name: host for path in sorted(FORMAT_1.iterdir()) for name, host in report_on(path).items()}
    assert {name: (host.verdict, [each.code for each in host.findings][:1]) for name, host in hosts.items()} == {
        "host-001": ("failed", ["no-subnet-manager"]),
        "host-002": ("unknown", ["host-unreachable"]),
        "host-003": ("ok", []),
    }
    ports = [port for host in hosts.values() for port in host.ports]
    assert [(port.model, port.state, port.firmware, port.proven) for port in ports] == [
        ("ConnectX-6", "INIT", "20.31.1014", None),
        ("ConnectX-6", "ACTIVE", "20.31.1014", True),
    ]


def test_a_capture_of_format_1_is_still_a_baseline(tmp_path):
    text = (FORMAT_1 / "host-003.linkup.json").read_text()
    (tmp_path / "host-003.linkup.json").write_text(text.replace("20.31.1014", "20.39.1002"))
    run = linkup("doctor", tmp_path, "--baseline", FORMAT_1, "--json")
    findings = json.loads(run.stdout)["hosts"]["host-003"]["findings"]
    assert [each["seen"] for each in findings] == ["the firmware was 20.31.1014, is 20.39.1002"]
    assert (run.returncode, run.stderr) == (0, "Only in the baseline: host-001.\n")


def test_a_severity_of_a_later_release_is_shown_after_the_known_ones(tmp_path):
    stored = json.loads((FORMAT_1 / "host-003.linkup.json").read_text())
    words = {"subject": "mlx5_0/1", "seen": "this", "wanted": "that", "fix": "none"}
    stored["probe"]["findings"] = [{"code": f"new-{name}", "severity": name, **words} for name in ("notice", "warning")]
    (tmp_path / "later.linkup.json").write_text(json.dumps(stored))
    run = linkup("doctor", tmp_path, "--html", tmp_path / "report.html")
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.index("warning new-warning:") < run.stdout.index("notice new-notice:")


@pytest.mark.parametrize("options", [[], [FORMAT_1, "--baseline"]], ids=["capture", "baseline"])
def test_a_later_format_is_refused(tmp_path, options):
    (tmp_path / "node01.linkup.json").write_text(LATER)
    run = linkup("doctor", *options, tmp_path)
    assert (run.returncode, run.stdout) == (2, "")
    assert run.stderr == f"{tmp_path}: node01.linkup.json: the capture has format 2; read it with a later Linkup.\n"


@pytest.mark.parametrize("text", ['{"format": 1, "host": "no', '{"host": "node01"}', '{"format": 1, "hosts": {}}'])
def test_what_is_no_whole_capture_is_refused(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InvalidValue, match=r"a\.json: not a whole capture"):
        survey_of(tmp_path / "a.json")


def test_another_user_s_capture_is_not_called_damaged(monkeypatch):
    monkeypatch.setattr(Directory, "read", Mock(side_effect=PermissionError))
    with pytest.raises(InvalidValue, match=r"host-001\.linkup\.json: it cannot be read"):
        report_on(FORMAT_1)


def test_what_a_later_release_adds_to_format_1_is_passed_over():
    stored = json.loads(capture_of(healthy()).text())
    stored["taken"] = "on Monday"
    stored["asked"]["paths"]["/sys/class/net/{interface}/queues"] = "^rx"
    assert reopened(stored) == healthy().survey()


@pytest.mark.parametrize("earlier", [LATER, "cut short"])
def test_a_host_that_did_not_answer_replaces_no_capture_that_cannot_be_read(tmp_path, earlier):
    (tmp_path / "node01.linkup.json").write_text(earlier)
    silent = to_capture(Collected("node01", failure=unreachable("no answer").finding))
    assert save_captures([silent, capture_of(healthy(), "node02")], tmp_path) == 2
    assert (tmp_path / "node01.linkup.json").read_text() == earlier


def test_two_archives_with_the_same_names_keep_all_their_hosts(tmp_path):
    for place in ("a.tgz", "b.tgz"):
        save_captures([capture_of(healthy(), name) for name in "xy"], tmp_path / place)
    assert len(report_on(*tmp_path.iterdir())) == 4


def test_a_capture_holds_no_key_of_opensm():
    host = healthy().output("opensm-processes", "7 opensm -k 0xfeed1 --smkey=0xfeed2 -g 0x11\n")
    host.text("/etc/opensm/opensm.conf", "# sm_key 0xfeed3\nkey_mgr_seed 0xfeed4\nm_key_lease_period 60\n")
    text = capture_of(host.text("/etc/sysconfig/opensm", 'OPTIONS="-k0xfeed5"\n')).text()
    assert ("feed" in text, "-g 0x11" in text, "m_key_lease_period 60" in text) == (False, True, True)


@pytest.mark.parametrize("place", ["folder", "rack.tar.gz"])
def test_a_capture_gives_the_survey_of_the_live_host(tmp_path, place):
    save_captures([capture_of(healthy(), "../rack 1/node01")], tmp_path / place)
    assert os.listdir(tmp_path) == [place]
    assert survey_of(tmp_path / place) == healthy().survey()
    assert list(report_on(tmp_path / place)) == ["../rack 1/node01"]


def test_what_an_earlier_release_did_not_ask_for_is_unknown():
    stored = json.loads(capture_of(healthy().without("/sys/class/infiniband_mad/*")).text())
    assert OPENSM_FACTS.of(reopened(stored)).umad is False
    del stored["asked"]["paths"]["/sys/class/infiniband_mad/abi_version"]
    assert OPENSM_FACTS.of(reopened(stored)).umad is None


def test_a_capture_s_port_never_waits_for_a_partner(tmp_path):
    stored = json.loads((FORMAT_1 / "host-003.linkup.json").read_text())
    stored["probe"]["ports"][0].update(ready_for_peer=True, pkeys=[1])
    (tmp_path / "host-003.linkup.json").write_text(json.dumps(stored))
    edited, original = (linkup("doctor", folder / "host-003.linkup.json") for folder in (tmp_path, FORMAT_1))
    assert (edited.stdout, edited.stderr) == (original.stdout, "")
