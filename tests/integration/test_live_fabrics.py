"""Subnet prefixes, adoption and unknown standbys, with real opensm."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.facts import TOPIC
from lab.rack import CardSpec, HostSpec, wait_until
from support.subnets import guid_of, opensm_pids, run_opensm_module

DEFAULT = 0xFE80 << 48


def prefixes(host):
    return [host.status(card).prefix - DEFAULT for card in range(len(host.cards))]


@pytest.mark.parametrize("systems", [("debian", "rocky"), ("rocky", "debian")])
def test_two_fabrics_get_a_prefix_each_and_keep_it_whoever_is_master(make_rack, systems):
    cards = [CardSpec(fabric="left"), CardSpec(fabric="right")]
    rack = make_rack([HostSpec("sm1", cards, os=systems[0]), HostSpec("sm2", cards[::-1], os=systems[1])])
    assert run_opensm_module(rack, "sm1", sm_priority=5)["findings"] == []
    wait_until(lambda: (prefixes(rack["sm1"]), prefixes(rack["sm2"])) == ([0, 1], [1, 0]))
    assert not run_opensm_module(rack, "sm1", sm_priority=5)["changed"]

    # With no SM left and its own links new, only the switches still know the prefixes.
    rack["sm1"].run("systemctl stop 'opensm*'")
    rack["sm2"].reboot()
    result = run_opensm_module(rack, "sm2")
    assert (result["findings"], [each["state"] for each in result["instances"]]) == ([], ["master", "master"])
    assert (prefixes(rack["sm1"]), prefixes(rack["sm2"])) == ([0, 1], [1, 0])
    assert not run_opensm_module(rack, "sm2")["changed"]


def test_adoption_names_what_it_would_lose_and_the_sa_lists_the_standby(make_rack):
    rack = make_rack([HostSpec("sm"), HostSpec("old")])
    sm, conf = rack["sm"], "/etc/opensm/opensm.conf"
    sm.install("opensm")
    sm.run(f"opensm -F /dev/null -c {conf}; printf 'qos TRUE\\nsa_key 0x5ec4e7\\nsm_priority 9\\n' >> {conf}")
    sm.run("systemctl restart opensm")
    rack.start_subnet_manager("old")
    pids = opensm_pids(sm)

    [refusal] = run_opensm_module(rack, "sm", sm_adopt=True)["findings"]
    assert (refusal["code"], refusal["seen"].partition(": ")[2]) == ("sm-options-lost", "sa_key, qos TRUE")
    assert opensm_pids(sm) == pids
    adopted = run_opensm_module(rack, "sm", sm_adopt=True, sm_options={"qos": True, "sa_key": "0x5ec4e7"})
    assert (adopted["findings"], "5ec4e7" in str(adopted)) == ([], False)

    def listed():
        facts = rack.module("sm", "facts", {"topics": [TOPIC]})["ansible_facts"]["rdma"]["facts"]["opensm"]
        return {each["guid"]: each["state"] for each in facts["all_sms"]["mlx5_0/1"]}

    wait_until(lambda: listed() == {guid_of(sm): "MASTER", guid_of(rack["old"]): "STANDBY"})
