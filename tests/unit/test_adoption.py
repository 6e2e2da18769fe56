"""Replacing an opensm.conf that Linkup did not write loses none of its options."""

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.carrying import (
    carried_from_host,
    carried_from_text,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.subject import SUBJECT
from support.fabrics import member, run_opensm
from support.racks import make_rack

CONF = "/etc/opensm/opensm.conf"
LIVE = "routing_engine ftree # since 2019\nqos TRUE\nlmc 0\nsweep_interval 0xa\nm_key 0x5ec4e7\nsa_key 0x1\nguid 0x0\n"
ALL = {"routing_engine": "ftree", "qos": True, "m_key": "0x5ec4e7"}


@pytest.fixture(autouse=True)
def beside_no_inventory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def live_manager(text=LIVE):
    host = run_opensm(member(1), 1).text(CONF, text).output("opensm-keys-set", f"{CONF}:m_key\n" * ("m_key" in text))
    return host.output("opensm-defaults", "lmc 0\nsweep_interval 10\nqos FALSE\nsminfo_polling_timeout 10000\n")


def cluster_of(host, options=None):
    return make_rack(
        {"sm": host}, {"rdma_sm_adopt": True, "rdma_sm_options": options}, groups={"subnet_managers": ["sm"]}
    )


def lost(host, options=None):
    plan = make_plan(cluster_of(host, options), [SUBJECT])
    refusals = [finding for finding in plan.findings.get("sm", ()) if finding.code == "sm-options-lost"]
    assert bool(refusals) != bool(plan.steps)
    return [option for finding in refusals for option in finding.seen.partition(": ")[2].split(", ")]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (None, ["m_key", "routing_engine ftree", "qos TRUE"]),
        ({**ALL, "m_key": None}, ["m_key"]),
        (ALL, []),
        ({"routing_engine": "updn", "qos": [], "m_key": []}, []),
    ],
)
def test_each_option_that_is_no_default_must_be_given_or_dropped(options, expected):
    assert lost(live_manager(), options) == expected


def test_a_timer_that_linkup_would_overwrite_is_lost_too():
    assert lost(live_manager("sminfo_polling_timeout 5000\npolling_retry_number 4\n")) == [
        "sminfo_polling_timeout 5000"
    ]


def test_the_launchers_options_count_and_show_no_key():
    host = member(1, distribution="rocky").text("/etc/sysconfig/opensm", 'OPTIONS="-R ftree -k 0x5ec4e7"\n')
    assert lost(host) == ["OPTIONS=-R ftree -k ********"]


def test_what_is_carried_over_is_enough_and_holds_no_key():
    carried = carried_from_host(cluster_of(live_manager()).hosts["sm"])
    assert carried.options == {"routing_engine": "ftree", "qos": "TRUE", "m_key": "{{ vault_m_key }}"}
    assert "vault_m_key" in carried.note
    for options in (carried.options, carried_from_text(LIVE).options):
        assert "5ec4e7" not in str(options)
        assert lost(live_manager(), {**options, "m_key": 7}) == []
    assert carried_from_text(LIVE).keys == ["m_key"]


def test_a_boolean_is_carried_as_opensm_reads_it_and_a_template_not_at_all():
    assert carried_from_text("qos true\nlog_prefix {{ 7 * 7 }}\n").options == {"qos": "FALSE"}
