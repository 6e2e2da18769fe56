import json
import re
from xml.etree import ElementTree

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding, InvalidValue
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.build import build_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.files import FORMATS, save_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.terminal import as_text, report_view
from support.command import linkup
from support.hosts import healthy
from support.racks import make_rack

POLLING = Finding("link-polling", "mlx5_0/1", "the port is DOWN", "a physical link", "reseat the cable")
UNREACHABLE = Finding("host-unreachable", "host", "no route", "an answer over SSH", "switch the host on")
HOSTILE = '[bold]<b>&"{{ 7*7 }}\\\x1b[2J\n\x00'


def report_of(builders, findings):
    return build_report(make_rack(builders), {name: findings.get(name, []) for name in builders})


@pytest.fixture(scope="module")
def report():
    builders = {"node01": healthy(), "node02": healthy(state="DOWN"), "node03": None}
    return report_of(builders, {"node02": [POLLING], "node03": [UNREACHABLE]})


def test_the_table(report):
    assert as_text(report_view(report), colour=False).splitlines()[:9] == [
        "Host   Port     Mode State  Gb/s Firmware   Result",
        "node01 mlx5_0/1 IB   ACTIVE  200 20.39.1002 ok",
        "node02 mlx5_0/1 IB   DOWN      - 20.39.1002 link-polling",
        "node03 -        -    -         - -          host-unreachable",
        "",
        "error link-polling: node02 mlx5_0/1",
        "  seen   the port is DOWN",
        "  wanted a physical link",
        "  fix    reseat the cable",
    ]


def test_the_json_keeps_its_fields(report):
    document = json.loads(FORMATS["json"](report))
    assert document["format"] == 1
    assert [host["verdict"] for host in document["hosts"].values()] == ["ok", "failed", "unknown"]
    assert document["hosts"]["node02"]["findings"] == [POLLING._asdict()]
    assert (
        document["hosts"]["node01"]["ports"][0].items()
        >= {
            "device": "mlx5_0",
            "port": 1,
            "pci": "0000:41:00.0",
            "guid": "0x0002c90300000011",
            "state": "ACTIVE",
            "link_layer": "InfiniBand",
            "rate_gbps": 200,
            "firmware": "20.39.1002",
            "psid": "MT_0000000223",
            "proven": None,
        }.items()
    )


def test_junit_fails_the_case_of_each_faulty_subject(report):
    suites = ElementTree.fromstring(FORMATS["junit"](report))
    failures = [
        (case.get("classname"), case.get("name"), case[0].get("type")) for case in suites.iter("testcase") if len(case)
    ]
    assert failures == [("node02", "mlx5_0/1", "link-polling"), ("node03", "host", "host-unreachable")]
    assert (suites.get("tests"), suites.get("failures")) == ("5", "2")


def test_prometheus_has_a_series_for_each_finding_and_port(report):
    lines = FORMATS["prometheus"](report).splitlines()
    assert 'linkup_finding{host="node02",code="link-polling",severity="error",subject="mlx5_0/1"} 1' in lines
    assert 'linkup_port_active{host="node02",port="mlx5_0/1"} 0' in lines


def test_a_thousand_hosts_with_one_fault_are_one_entry():
    down = healthy(state="DOWN")
    builders = {"node0000": healthy(), **{f"node{number:04}": down for number in range(1, 1001)}}
    large = report_of(builders, {name: [POLLING] for name in list(builders)[1:]})
    lines = as_text(report_view(large), colour=False).splitlines()
    assert lines[2].split() == ["node0001", "+999", "mlx5_0/1", "IB", "DOWN", "-", "20.39.1002", "link-polling"]
    assert len(lines) < 15
    assert max(map(len, lines)) <= 80
    assert FORMATS["html"](large).count("reseat the cable") == 1


def test_text_from_a_host_stays_text_in_every_format():
    hostile = report_of(
        {"node01": healthy(firmware=HOSTILE)}, {"node01": [POLLING._replace(subject=HOSTILE, seen=HOSTILE)]}
    )
    spelt_out = '[bold]<b>&"{{ 7*7 }}\\\\x1b[2J\\n\\x00'
    assert f"seen   {spelt_out}" in as_text(report_view(hostile), colour=False)
    assert json.loads(FORMATS["json"](hostile))["hosts"]["node01"]["findings"][0]["seen"] == HOSTILE
    assert f"seen: {spelt_out}" in ElementTree.fromstring(FORMATS["junit"](hostile)).find(".//failure").text
    assert "[bold]&lt;b&gt;&amp;&#34;{{ 7*7 }}" in FORMATS["html"](hostile)
    sample = re.compile(r'\w+\{(\w+="([^"\\]|\\["\\])*",?)+\} [0-9]+')
    assert all(sample.fullmatch(line) for line in FORMATS["prometheus"](hostile).splitlines() if line[0] != "#")


def test_a_report_that_cannot_be_written_says_where_and_why(report, tmp_path):
    with pytest.raises(InvalidValue, match=r"Cannot write the html report to .*: Is a directory"):
        save_report(report, "html", tmp_path)


def test_explain_takes_a_code_and_suggests_one():
    assert "The port hears no partner" in linkup("explain", "LINK_POLLING").stdout
    done = linkup("explain", "link-poling")
    assert (done.returncode, done.stderr) == (2, "link-poling is not a finding's code; did you mean link-polling?\n")


def test_a_long_name_gets_a_line_of_its_own():
    name = "compute-0001.rack-12.hall-b.example"
    lines = as_text(report_view(report_of({name: healthy(state="DOWN")}, {name: [POLLING]})), colour=False).splitlines()
    assert lines[1:3] == [name, "  mlx5_0/1 IB   DOWN     - 20.39.1002 link-polling"]


def test_a_fix_is_said_once_for_hosts_that_differ_in_what_was_seen():
    builders = dict.fromkeys((f"node{number:03}" for number in range(100)), healthy(state="DOWN"))
    varied = report_of(builders, {name: [POLLING._replace(seen=f"{name} is dark")] for name in builders})
    text = as_text(report_view(varied), colour=False)
    assert (text.count("reseat the cable"), FORMATS["html"](varied).count("reseat the cable")) == (1, 1)
    assert "97 more, whose details" in text
