"""Tells when the opensm processes of a host have agreed on their masters.

Whichever starts first makes the ports ACTIVE. If a better one is there, it hands over seconds later.
"""

import re
from collections import namedtuple

Manager = namedtuple("Manager", "guid priority state")

# One line for each port: what its own manager says, and what the one that it takes for the master says.
ASK_EACH_PORT = """cd /sys/class/infiniband
for path in */ports/*; do
    port="-C ${path%%/*} -P ${path##*/}"
    echo $(sminfo $port -D 0) $(sminfo $port)
done"""
ANSWER = re.compile(r"sm guid (0x\w+), activity count \d+ priority (\d+) state \d+ SMINFO_(\w+)")


def is_decided(host):
    answers = (_managers(line) for line in host.run(ASK_EACH_PORT).stdout.splitlines())
    content = [pair for pair in answers if len(pair) == 2 and _accepts(*pair)]
    return len(content) == len(host.run("pgrep -x -r S,R,D opensm", check=False).stdout.split()) > 0


def _managers(text):
    return [Manager(int(guid, 16), int(priority), state) for guid, priority, state in ANSWER.findall(text)]


def _accepts(own, master):
    """The higher priority wins, and then the lower GUID."""
    outranked = (own.priority, -own.guid) < (master.priority, -master.guid)
    return master.state == "MASTER" and (own == master or (own.state == "STANDBY" and outranked))
