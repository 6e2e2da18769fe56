"""The metrics and the alert rules, as Prometheus' own promtool reads them."""

import re
import subprocess

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.base.metrics import metrics_text
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.model import SpeedReport
from support.command import CHECKOUT
from support.hosts import healthy
from support.racks import make_rack

RULES = CHECKOUT / "monitoring/linkup-alerts.yml"
ALERTS = [rule["alert"] for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]]
HOUR = 3600


def metrics(*, at=0, counters=None, gbps=190, proven=True, **port):
    """Through the real reader, rules and report."""
    host = healthy(**port)
    for name, count in {"link_downed": 5, "symbol_error": 500, **(counters or {})}.items():
        host.text(f"/sys/class/infiniband/mlx5_0/ports/1/counters/{name}", f"{count}\n")
    report = examine(make_rack({"a": host}, {"rdma_ports": {"mode": "ib"}}, goal="validate"))
    (entry,) = report.hosts["a"].ports
    entry.proven = proven
    entry.speed = SpeedReport(gbps=gbps, similar_gbps=190, latency_us=2.5, similar_latency_us=2, slow=False)
    return metrics_text(report.model_dump(), at)


def samples(text):
    return dict(re.findall(r"^(linkup_.*) (\S+)$", text, re.MULTILINE))


def test_promtool_finds_nothing_wrong_with_the_file():
    text = metrics(at=1_900_000_001.5, counters={"symbol_error": 1234567}, firmware='20."1\\')
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    port = 'host="a",port="mlx5_0/1"'
    assert (
        samples(text).items()
        >= {
            'linkup_run_timestamp_seconds{host="a"}': "1900000001",
            f'linkup_port_errors_total{{{port},counter="symbol_error"}}': "1234567",
            f"linkup_port_rate_bytes_per_second{{{port}}}": "25000000000",
            f'linkup_port_measured_bytes_per_second{{{port},test="fabric"}}': "23750000000",
            f"linkup_port_latency_seconds{{{port}}}": "2.5e-06",
        }.items()
    )


# What the second of two runs finds, and the alerts that then fire.
CASES = [
    ({}, []),
    ({"state": "DOWN", "proven": False}, ["LinkupPortDown", "LinkupError"]),
    ({"proven": False}, ["LinkupPortNotProven"]),
    ({"rate": "100 Gb/sec (2X HDR)"}, ["LinkupLinkSlower"]),
    ({"gbps": 100}, ["LinkupPortSlow"]),
    ({"counters": {"link_downed": 6, "symbol_error": 510}}, []),
    ({"counters": {"link_downed": 0, "symbol_error": 0}}, []),
    ({"counters": {"link_downed": 9}}, ["LinkupLinkFlapping"]),
    ({"counters": {"symbol_error": 900}}, ["LinkupLinkErrors"]),
    ({"at": -30 * HOUR}, ["LinkupReportOld"]),
]


def test_each_alert_has_a_case():
    assert {alert for _, firing in CASES for alert in firing} == set(ALERTS)


@pytest.mark.parametrize(("later", "firing"), CASES, ids=str)
def test_the_alerts_that_fire(tmp_path, later, firing):
    before, after = samples(metrics()), samples(metrics(**later))
    series = [
        {"series": name, "values": " ".join([before.get(name, "_")] * 30 + [after.get(name, "_")] * 31)}
        for name in before | after
    ]
    expected = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
    query = {"expr": "count by (alertname) (ALERTS)", "eval_time": "1h", "exp_samples": expected}
    test = {
        "rule_files": [str(RULES)],
        "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [query]}],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump(test))
    tested = subprocess.run(["promtool", "test", "rules", tmp_path / "test.yml"], text=True, capture_output=True)
    assert tested.returncode == 0, tested.stdout + tested.stderr
