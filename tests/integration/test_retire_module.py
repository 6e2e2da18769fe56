"""The retire module on SM hosts: under an M_Key, and beside what is not Linkup's. The tests run in order."""

import pytest

from lab.rack import HostSpec
from support.subnets import guid_of, opensm_pids, run_opensm_module

CONF = "/etc/opensm/opensm.conf"
KEY = "0x5ec4e7"
# The simulated ports keep no M_Key, so this sminfo ignores whoever lacks it, as a protected port would.
NEEDS_THE_KEY = f"""#!/bin/sh
[ "$1" = -z ] && grep -q m_key={KEY} && shift 2 && exec /usr/sbin/sminfo "$@"
echo "sminfo: iberror: failed: query" >&2; exit 255
"""


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    rack = make_shared_rack([HostSpec("sm1"), HostSpec("sm2")])
    for name, priority in (("sm1", 15), ("sm2", 5)):
        rack[name].install("opensm")
        rack[name].run("modprobe -a mlx5_ib ib_umad")
        options = {"m_key": KEY, "m_key_protection_level": 2}
        result = run_opensm_module(rack, name, sm_priority=priority, sm_options=options)
        assert result["findings"] == []
    return rack


def retire(rack, name, **options):
    result = rack.module(name, "retire", options)
    return [finding["code"] for finding in result["findings"]]


def test_a_master_under_an_m_key_hands_over_and_a_copy_of_its_file_stays(rack):
    host = rack["sm1"]
    host.write("/usr/local/sbin/sminfo", NEEDS_THE_KEY, 0o755)
    host.run(f"cp {CONF} {CONF}.bak; cp {CONF} {CONF}.20260101")
    assert (retire(rack, "sm1"), opensm_pids(host)) == ([], [])
    assert "SMINFO_MASTER" in rack["sm2"].run("sminfo -D 0").stdout
    assert host.run("ls /etc/opensm").stdout.split() == ["opensm.conf.20260101", "opensm.conf.bak"]


def test_an_opensm_with_the_sites_own_options_keeps_running_with_its_partitions(rack):
    host = rack["sm2"]
    host.run(f"cp {CONF} /run/ours; sed -i /Linkup/d {CONF}")
    pids = opensm_pids(host)
    assert (retire(rack, "sm2", last_manager="allow"), opensm_pids(host)) == ([], pids)
    host.run(f"test -e /etc/opensm/partitions.conf && cp /run/ours {CONF}")


def test_the_partitions_are_not_taken_from_an_opensm_that_was_started_by_hand(rack):
    host = rack["sm2"]
    host.run(f"systemctl stop opensm opensm@{guid_of(host)}; opensm --daemon --guid {guid_of(host)}")
    assert retire(rack, "sm2", last_manager="allow") == ["sm-already-running"]
    host.run("test -e /etc/opensm/partitions.conf")
