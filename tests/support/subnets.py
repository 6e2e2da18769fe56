"""Looks at the fabric of a rack of sandboxes."""

import re

from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.opensm_module import render_options
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.work import revealed
from lab.rack import wait_until

# As the vendor's service, which starts one opensm that forks.
VENDOR_UNIT = "[Service]\nType=forking\nExecStart=/usr/sbin/opensm --daemon\n[Install]\nWantedBy=multi-user.target\n"


def install_as_nvidias(host):
    """Debian's opensm under the vendor's service."""
    host.install("opensm")
    host.write("/usr/lib/systemd/system/opensmd.service", VENDOR_UNIT)


def run_opensm_module(rack, host, check=False, **options):
    """As its action plugin would."""
    arguments = revealed(render_options({"sm_timeout": 60, **options})[0])
    return rack.module(host, "opensm", arguments, check=check, diff=True)


def guid_of(host, card=0):
    return f"{host.cards[card].ports[0].guid:#018x}"


def keys_of(host, card=0):
    return set(host.status(card).pkeys) - {0}


def addresses(host):
    """The interface that has each address."""
    rows = (line.split() for line in host.run("ip -o address show").stdout.splitlines())
    return {row[3]: row[1] for row in rows if row[1] != "lo"}


def opensm_pids(host):
    return host.run("pgrep -x -r S,R,D opensm", check=False).stdout.split()


def kill_master(master, standby):
    """Kills the master's opensm, and returns once the standby rules."""
    master.run(["kill", "-KILL", *opensm_pids(master)])
    lid = standby.status().lid
    wait_until(lambda: master.status().sm_lid == standby.status().sm_lid == lid, 120)
    assert re.search(f"sm guid {int(guid_of(standby), 16):#x},.*SMINFO_MASTER", master.run("sminfo").stdout)
