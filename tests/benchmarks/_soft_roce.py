"""One guest with Soft-RoCE, the exported probe and perftest, for the probe's benchmarks."""

import contextlib
import shlex

from lab.guests.rack import running_rack
from support.probe import install_probe

# Starts the server, and the client as soon as that listens. The wait is in bash itself, since a fork is slow here.
PERFTEST = """
pair() {
    "$@" &> /dev/null &
    local server=$!
    until [[ $(< /proc/net/tcp)$(< /proc/net/tcp6) == *:4853\\ *:0000\\ 0A* ]]; do
        kill -0 $server || return
        read -t 0.02 <> <(:) || true
    done
    "$@" 127.0.0.1 && wait $server
}
"""


@contextlib.contextmanager
def soft_roce_guest():
    with running_rack(installed=True) as rack:
        rack.add_soft_roce()
        rack.node02.stop()
        install_probe(rack.node01)
        yield rack.node01


def timed(guest, script):
    """The seconds that a bash script takes as an ordinary user, by the guest's clock, and its output."""
    wrapped = f"set -e\n{PERFTEST}\nstarted=$EPOCHREALTIME\n{script}\necho $started $EPOCHREALTIME"
    *output, clock = guest.run(f"bash -c {shlex.quote(wrapped)}", user="tester").stdout.splitlines()
    started, ended = map(float, clock.split())
    return ended - started, "\n".join(output)
