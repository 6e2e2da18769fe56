"""A new subnet or route that would draw the replies to Ansible away from an interface that does not change."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import Output
from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.base.outcome import Outcome
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import connection
from ansible_collections.linkup.rdma.plugins.module_utils.network.apply import HostState, guard_connection
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce import apply
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.compare import Desired
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.facts import ROCE_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.request import parse_interfaces
from support import ipoib
from support.roce import entries, roce_host

DEFAULT = "default via 10.9.0.1 dev mgmt0 metric 100\n"
SUBNET = f"{DEFAULT}10.8.0.0/24 dev mgmt0 proto kernel scope link metric 100\n"
WIDE_ROUTE = {"gateway": "10.1.0.1", "routes": "10.0.0.0/12"}


@pytest.fixture
def connected(monkeypatch):
    def connect(routes, table=""):
        def run(argv):
            way = f"10.8.0.7 from 10.9.0.5 dev mgmt0 {table}"
            return Output(0, routes if "match" in argv else way if "get" in argv else "", "")

        monkeypatch.setattr(connection, "_ssh_ends", lambda: ("10.8.0.7", "10.9.0.5"))
        monkeypatch.setattr(connection, "run", run)

    return connect


@pytest.fixture
def configure(monkeypatch):
    survey, armed = roce_host().survey(), []
    monkeypatch.setattr(apply, "look", lambda *_: (survey.cards, survey.ports, ROCE_FACTS.of(survey)))
    monkeypatch.setattr(apply, "apply", lambda *_: None)
    monkeypatch.setattr(apply, "_wait_for_carriers", lambda *_: None)
    monkeypatch.setattr(apply.rollback, "arm", lambda *_: armed.append(True))
    monkeypatch.setattr(apply.rollback, "restart_timer", lambda: None)

    def converge(more, rollback_after=None):
        desired = Desired(parse_interfaces([entries()[0] | more]))
        apply.converge(desired, apply.Limits(1, rollback_after), Outcome(False))
        return bool(armed)

    return converge


@pytest.mark.parametrize(("routes", "more"), [(DEFAULT, WIDE_ROUTE), (SUBNET, {"address": "10.8.0.50/24"})])
def test_a_rail_that_would_take_the_replies_is_refused_or_gets_a_rollback(connected, configure, routes, more):
    connected(routes)
    with pytest.raises(Refusal) as caught:
        configure(more)
    assert (caught.value.finding.code, "10.8.0.7" in caught.value.finding.seen) == ("roce-cuts-connection", True)
    assert configure(more, rollback_after=120)


@pytest.mark.parametrize(
    ("routes", "table", "more"),
    [
        (SUBNET, "", WIDE_ROUTE),
        (DEFAULT, "", {"gateway": "10.1.0.1", "routes": "default"}),
        (DEFAULT, "", {"address": "fd00::5/8"}),
        (DEFAULT, "table 100", WIDE_ROUTE),
    ],
)
def test_a_network_that_loses_to_the_present_way_is_no_risk(connected, configure, routes, table, more):
    connected(routes, table)
    assert not configure(more)


def test_an_ipoib_subnet_that_covers_the_controller_is_refused(connected):
    connected(DEFAULT)
    host = ipoib.ipoib_host()
    work = ipoib.work_on(host, {"address": "10.8.3.1/16"})
    with pytest.raises(Refusal) as caught:
        guard_connection(work, HostState(host.survey().ports, work.backend.facts))
    assert caught.value.finding.code == "ipoib-cuts-connection"
