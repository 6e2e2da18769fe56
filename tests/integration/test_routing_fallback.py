"""Real opensm falls back and recovers, and its log is read as a survey reads it."""

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Host
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.routing import fallbacks
from lab.fabric import SWITCH_GUID
from lab.rack import HostSpec, wait_until
from support.racks import make_inventory
from support.subnets import guid_of, opensm_pids, run_opensm_module
from support.surveys import survey_of


def reported(rack):
    survey = survey_of(rack, "sm")
    return [finding.seen for finding in fallbacks(Host("sm", make_inventory(["sm"]).hosts["sm"], survey, survey))]


def test_a_fallback_is_reported_until_the_engine_works_again(make_rack):
    rack = make_rack([HostSpec("sm")])
    sm = rack["sm"]
    # updn needs a root switch, and reads this file at each routing.
    sm.write("/etc/roots", "")
    options = {"routing_engine": "updn", "root_guid_file": "/etc/roots"}
    assert run_opensm_module(rack, "sm", sm_options=options)["findings"] == []
    fallen_back = ["updn cannot route this fabric, and opensm has fallen back to minhop"]
    assert reported(rack) == fallen_back

    log = f"/var/log/opensm.{guid_of(sm)}.log"
    sm.run(f"gzip < {log} > {log}.1.gz; : > {log}")
    assert reported(rack) == fallen_back

    sm.write("/etc/roots", f"{SWITCH_GUID + 1:#018x}\n")
    sm.run(["kill", "-HUP", *opensm_pids(sm)])
    wait_until(lambda: reported(rack) == [], 30)
    assert "updn tables configured" in sm.read(log)
