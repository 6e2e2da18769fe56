"""routing-fallback, from the lines that osm_ucast_mgr.c logs."""

import pytest

from support.fabrics import member, run_opensm
from support.racks import findings_of

START = "0x03 -> OpenSM 3.3.23"
FAILED = "0x01 -> ucast_mgr_route: ftree: cannot build lid matrices"
NO_ENGINE = "0x01 -> osm_ucast_mgr_process: No routing engine able to successfully configure  switch tables"


def routed(engine):
    return f"0x02 -> osm_ucast_mgr_process: {engine} tables configured on all switches"


def manager(engines, *lines, state="MASTER"):
    host = run_opensm(member(1), 1, state).text("/etc/opensm/opensm.conf", f"routing_engine {engines}\n")
    return host.text("/var/log/opensm.log", "".join(f"Jan 01 00:00:00 1 [A] {line}\n" for line in (START, *lines)))


def severities(host):
    return [finding.severity for finding in findings_of(host) if finding.code == "routing-fallback"]


@pytest.mark.parametrize(
    ("engines", "lines", "expected"),
    [
        ("ftree", [routed("ftree")], []),
        ("ftree", [FAILED, routed("minhop")], ["error"]),
        ("ftree", [routed("ftree"), FAILED], ["error"]),
        ("ftree", [FAILED, routed("minhop"), routed("ftree")], []),
        ("ftree", [FAILED, routed("minhop"), START], []),
        ("ftree,updn", [FAILED, routed("updn")], ["warning"]),
        ("ftree, updn", [FAILED, routed("minhop")], ["error"]),
        ("ftree,minhop", [FAILED, routed("minhop")], ["warning"]),
        ("ftree,no_fallback", [FAILED, NO_ENGINE], ["error"]),
        ("torus-2QoS", [routed("torus-2QoS")], []),
        ("ar_updn", [routed("minhop")], ["error"]),
        ("minhop", [routed("minhop")], []),
        ("(null)", [routed("minhop")], []),
    ],
)
def test_the_last_routing_counts(engines, lines, expected):
    assert severities(manager(engines, *lines)) == expected


def test_a_standby_and_a_stopped_opensm_route_nothing():
    assert severities(manager("ftree", routed("minhop"), state="STANDBY")) == []
    assert severities(manager("ftree", routed("minhop")).output("opensm-processes", "", status=1)) == []


def test_the_command_line_wins_over_the_file():
    host = manager("minhop", routed("minhop")).output("opensm-processes", "7 opensm -R ftree\n")
    assert severities(host) == ["error"]
