"""What a host remembers of its proven ports, and what follows when they change."""

import errno
import json

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.base.outcome import Outcome
from ansible_collections.linkup.rdma.plugins.module_utils.devices import port_record
from ansible_collections.linkup.rdma.plugins.module_utils.devices.port_record import PATH, parse_record
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe import installed, recording
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.build import build_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.prometheus import prometheus_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.record_planner import plan_records
from support.command import CHECKOUT
from support.racks import findings_of, make_rack
from support.recorded import doctors_report, host_with, probes_faults, record_after_provision, since

ONE, TWO, THREE = {"slot": 1}, {"slot": 2}, {"slot": 3}
DOWN, SLOW = {"state": "DOWN"}, {"rate": "100 Gb/sec (2X HDR)"}
INVENTORIES = [[], [{"match": {"model": "ConnectX-6"}}], [{"match": {"pci": "0000:41:00.0"}}]]


def errors(findings):
    return [(each.code, each.subject) for each in findings if each.severity == "error"]


def after(*cards, before=(ONE, TWO), **variables):
    return since(host_with(*before), host_with(*cards), **variables)


@pytest.mark.parametrize("ports", INVENTORIES)
@pytest.mark.parametrize(
    ("cards", "error"),
    [
        ([ONE], ("port-not-found", "0000:42:00.0")),
        ([ONE, TWO | DOWN], ("link-polling", "mlx5_1/1")),
        ([ONE, TWO | DOWN | {"physical_state": "Disabled"}], ("port-disabled", "mlx5_1/1")),
        ([ONE, TWO | SLOW], ("link-degraded", "mlx5_1/1")),
        ([ONE, TWO | {"state": "INIT"}], ("no-subnet-manager", "mlx5_1/1")),
        ([ONE, TWO | {"serial": 9} | SLOW], ("link-degraded", "mlx5_1/1")),
        ([ONE, TWO | {"serial": 9, "link_layer": "Ethernet"} | DOWN], ("port-mode-mismatch", "mlx5_1/1")),
        # The second card now has the first one's address and name.
        ([ONE | {"serial": 2}], ("port-not-found", "0000:41:00.0")),
        ([], ("adapter-not-found", "host")),
    ],
)
def test_the_playbooks_doctor_and_the_probe_give_a_fault_one_code(cards, error, ports):
    host = after(*cards)
    assert errors(findings_of(host, rdma_ports=ports)) == [error]
    assert errors(doctors_report(host).findings) == errors(probes_faults(host)) == [error]


def test_a_proven_card_that_lost_its_driver_is_not_called_gone():
    host = after(ONE).card("0000:42:00.0", driver="vfio-pci")
    error = [("rdma-driver-not-loaded", "0000:42:00.0")]
    assert errors(findings_of(host)) == errors(doctors_report(host).findings) == errors(probes_faults(host)) == error


@pytest.mark.parametrize(
    "cards",
    [
        pytest.param([ONE, TWO | {"serial": 9}], id="replaced"),
        pytest.param([ONE, THREE | {"serial": 2}], id="moved"),
        pytest.param([ONE, THREE | {"serial": 9}], id="replaced and moved"),
        pytest.param([ONE | {"serial": 2}, TWO | {"serial": 1}], id="changed places"),
        pytest.param([ONE, TWO | {"rate": "400 Gb/sec (4X NDR)"}], id="faster"),
        pytest.param([ONE, TWO, THREE | DOWN], id="a spare was added"),
    ],
)
def test_no_fault(cards):
    host = after(*cards)
    assert errors(findings_of(host)) == errors(doctors_report(host).findings) == probes_faults(host) == []


@pytest.mark.parametrize("other", [THREE, TWO | {"serial": 3}])
def test_an_unused_card_does_not_stand_in_for_a_lost_one(other):
    ports = [{"match": {"psid": "MT_0000000001"}, "state": "unused"}]
    spare = {"psid": "MT_0000000001"}
    host = after(ONE, other | spare, before=(ONE, TWO, THREE | spare), rdma_ports=ports)
    error = [("port-not-found", "0000:42:00.0")]
    assert errors(findings_of(host, rdma_ports=ports)) == errors(probes_faults(host)) == error


@pytest.mark.parametrize("cards", [[ONE], [ONE, TWO | DOWN], [ONE, TWO | SLOW]])
def test_provision_does_not_make_a_fault_the_norm(cards):
    before = errors(findings_of(after(*cards)))
    assert errors(findings_of(since(after(*cards), host_with(*cards)))) == before != []


@pytest.mark.parametrize("entry", [{"state": "unused"}, {"rdma": False}])
@pytest.mark.parametrize("cards", [[ONE], [ONE, TWO | DOWN], [ONE, TWO | SLOW]])
def test_the_inventory_releases_a_port_and_provision_tells_the_host(cards, entry):
    ports = [{"match": {"pci": "42:00.0"}, **entry}]
    gone_but_listed = "rdma" in entry and cards == [ONE]
    assert errors(findings_of(after(*cards), rdma_ports=ports)) == [("port-not-found", "host")] * gone_but_listed
    host = since(after(*cards), host_with(*cards), rdma_ports=ports)
    assert errors(doctors_report(host).findings) == probes_faults(host) == []
    assert [port.label for port in doctors_report(host).ports if port.wanted] == ["mlx5_0/1"]


def test_the_fix_of_a_lost_card_is_an_entry_that_releases_it():
    [finding] = findings_of(after(ONE))
    entry = yaml.safe_load(finding.fix.partition("add ")[2].partition(" to rdma_ports")[0])
    assert findings_of(after(ONE), rdma_ports=[entry]) == []


@pytest.mark.parametrize("card", [TWO | DOWN, TWO | SLOW])
def test_the_host_also_knows_a_listed_port_that_has_never_worked(card):
    ports = [{"name": "rails", "min_rate": 200}]
    host = after(ONE, card, before=(ONE, card), rdma_ports=ports)
    expected = errors(findings_of(host, rdma_ports=ports))
    assert errors(doctors_report(host).findings) == errors(probes_faults(host)) == expected != []
    assert [port.name for port in doctors_report(host).ports] == ["rails", "rails"]


@pytest.mark.parametrize(("then", "now", "accepted"), [(None, 100, True), (None, 50, False), (100, 100, False)])
def test_a_lower_rate_is_accepted_only_by_writing_that_rate(then, now, accepted):
    host = after(ONE | SLOW, before=[ONE], rdma_ports=[{"min_rate": then}])
    assert errors(findings_of(host, rdma_ports=[{"min_rate": now}])) == [("link-degraded", "mlx5_0/1")] * (not accepted)
    host = since(host, host_with(ONE | SLOW), rdma_ports=[{"min_rate": now}])
    assert (probes_faults(host) == []) == accepted


def test_a_count_that_a_lost_card_explains_is_not_a_second_error():
    assert errors(findings_of(after(ONE), rdma_ports=[{"count": 2}])) == [("port-not-found", "0000:42:00.0")]
    [finding] = findings_of(host_with(ONE), rdma_ports=[{"count": 2}])
    assert (finding.code, finding.wanted, finding.seen[:15]) == ("port-not-found", "2 ports", "1 match, not 2:")


@pytest.mark.parametrize(
    ("cards", "series"), [([ONE, TWO | DOWN], "mlx5_1/1"), ([ONE], "mlx5_1/1"), ([TWO], "0000:41:00.0/1")]
)
def test_the_series_of_a_lost_port_goes_to_zero(cards, series):
    rack = make_rack({"node01": after(*cards)}, goal="validate")
    metrics = prometheus_report(build_report(rack, diagnose(rack, Plan())))
    assert f'linkup_port_active{{host="node01",port="{series}"}} 0\n' in metrics
    assert 'linkup_port_active{host="node01",port="mlx5_0/1"} 1\n' in metrics


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("", "delete"),
        ("[]", "delete"),
        ('{"format": 1, "ports": [{"device": 5, "port": 1, "connector": 1}]}', "delete"),
        ('{"format": 1, "ports": [{"device": "mlx5_0", "port": 1e999, "connector": 1}]}', "delete"),
        ('{"format": 2}', "upgrade"),
    ],
)
def test_a_record_that_cannot_be_used_is_an_error_and_is_not_replaced(text, fix):
    host = host_with(ONE).text(PATH, text)
    [finding] = findings_of(host)
    assert (finding.code, finding.severity, fix in finding.fix) == ("port-record-unreadable", "error", True)
    plan_records(make_rack({"node01": host}, check_mode=True), plan := Plan())
    assert (plan.steps, plan.notes) == ({}, {})


def test_format_1_opens_whole():
    text = (CHECKOUT / "tests/fixtures/ports-1.json").read_text()
    stored, read = json.loads(text), json.loads(parse_record(text).text())
    added = {"ever_crossed": False, "switch": None, "switch_port": None, "switch_id": None}
    assert read == stored | {"ports": [added | port for port in stored["ports"]]}


@pytest.fixture
def on_disk(tmp_path, monkeypatch):
    """Runs the module's work on files in tmp_path."""
    monkeypatch.setattr(port_record, "PATH", str(tmp_path / "ports.json"))
    monkeypatch.setattr(installed, "PATH", str(tmp_path / "probe"))
    monkeypatch.setattr(recording, "with_own_bytecode", bytes)
    (tmp_path / "upload").write_text("the probe")
    ports = parse_record(record_after_provision(host_with(ONE))).ports

    def converge(source="one", check=False):
        recording.converge(ports, source, None if check else str(tmp_path / "upload"), outcome := Outcome(check))
        return outcome

    return converge


def test_the_probe_is_installed_again_only_if_it_is_old_or_damaged(on_disk, tmp_path):
    assert (len(on_disk(check=True).changes), len(list(tmp_path.iterdir()))) == (2, 1)
    assert len(on_disk().changes) == 2
    (tmp_path / "upload").write_text("the same source, built by another Python")
    assert on_disk().changes == []
    assert on_disk("two").changes == [recording.INSTALL_PROBE]
    (tmp_path / "probe").write_text("the same")
    assert (on_disk("two").changes, on_disk("two").changes) == ([recording.INSTALL_PROBE], [])


def test_a_read_only_host_gets_a_warning(on_disk, monkeypatch):
    def read_only(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(recording, "replace_file", read_only)
    outcome = on_disk()
    assert outcome.changes == []
    assert {(each.code, each.severity) for each in outcome.findings} == {("port-record-not-saved", "warning")}


def test_any_user_can_read_the_record_whatever_the_umask_of_root(on_disk, tmp_path):
    """Behind a closed directory the record would seem absent, and the probe would pass a host that has lost a card."""
    tmp_path.chmod(0o700)
    on_disk()
    assert tmp_path.stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("match", [{"pci": "41:00.0"}, {"device": "mlx5_0"}])
def test_a_proven_card_that_takes_the_place_of_an_unused_one_is_not_given_up(match):
    ports = [{"match": match, "state": "unused"}]
    moved_up = ONE | {"serial": 2}
    host = after(moved_up, rdma_ports=ports)
    for _ in range(2):
        assert errors(findings_of(host, rdma_ports=ports)) == [("device-renamed", "mlx5_0/1")]
        host = since(host, host_with(moved_up), rdma_ports=ports)
    by_guid = [{"match": {"guid": host.survey().ports[0].guid}, "state": "unused"}]
    assert findings_of(host, rdma_ports=by_guid) == []
