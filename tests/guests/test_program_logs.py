"""linkup doctor on what UCX, Open MPI, libfabric and perftest really print on Soft-RoCE.

The logs stay in pytest's temporary directory. Those in tests/fixtures/logs are copies of them.
"""

import shlex

import pytest

from lab.guests.extras import offer_packages
from support.trees import report_on

PACKAGES = ["ucx-utils", "libfabric-bin", "openmpi-bin", "netpipe-openmpi"]
# Starts the server, and the client as soon as that listens on the given TCP port.
PAIR = """
pair() {
    local port=$(printf %04X $1); shift
    timeout 60 "$@" 2>&1 &
    local server=$!
    until [[ $(< /proc/net/tcp)$(< /proc/net/tcp6) == *:$port\\ *:0000\\ 0A* ]]; do
        kill -0 $server 2> /dev/null || return
        read -t 0.1 <> <(:)
    done
    timeout 60 "$@" 10.9.0.1 && wait $server
}
"""
PERFTEST = "pair 18515 ib_write_bw -F -d rxe0 -n 5"
# Without UCP, whose UD endpoints time out on Soft-RoCE.
UCX = "pair 13337 ucx_perftest -t am_lat -x rc_verbs -d rxe0:1 -D bcopy -n 5 -w 1"
LIBFABRIC = "FI_PROVIDER=verbs pair 47592 fi_pingpong -p verbs -e msg -I 2 -S 64"
OPEN_MPI = (
    "timeout 90 mpirun.openmpi -np 2 --oversubscribe --mca pml ob1 --mca btl openib,self,vader "
    "--mca btl_openib_cpc_include rdmacm NPopenmpi -u 2 -n 1 -o /dev/null"
)
NOTHING = ("true", "true")
LINK_DOWN = ("ip link set eth1 down", "ip link set eth1 up && networkctl reconfigure eth1")
NO_PROVIDERS = ("mv /etc/libibverbs.d /etc/away", "mv /etc/away /etc/libibverbs.d")
CLOSED = ("chmod 600 /dev/infiniband/uverbs0", "chmod 666 /dev/infiniband/uverbs0")

# By the log's name, which ends with the code that it must give: the command, and how to break and repair the host.
RUNS = {
    "perftest.healthy": (PERFTEST, NOTHING),
    "ucx.healthy": (UCX, NOTHING),
    "libfabric.healthy": (LIBFABRIC, NOTHING),
    "openmpi.healthy": (OPEN_MPI, NOTHING),
    "perftest.memlock-low": (f"ulimit -l 16; {PERFTEST}", NOTHING),
    "libfabric.memlock-low": (f"ulimit -l 16; {LIBFABRIC}", NOTHING),
    "perftest.port-not-found": ("ib_write_bw -d mlx5_7", NOTHING),
    "ucx.port-not-found": ("UCX_TLS=rc_v UCX_NET_DEVICES=rxe7:1 pair 13337 ucx_perftest -t tag_lat", NOTHING),
    # perftest prints no GID here, so the text does not tell a wrong GID from a missing route.
    "perftest-gid.peer-unreachable": (f"{PERFTEST} -x 9", NOTHING),
    "perftest-cm.peer-unreachable": ("ib_write_bw -F -R 10.9.0.77", NOTHING),
    "perftest.provider-missing": ("ib_write_bw", NO_PROVIDERS),
    "perftest.uverbs-missing": ("ib_write_bw -d rxe0", CLOSED),
    "perftest.no-active-port": ("ib_write_bw -d rxe0", LINK_DOWN),
    "libfabric.no-active-port": ("FI_PROVIDER=verbs FI_LOG_LEVEL=info FI_LOG_PROV=verbs fi_info -p verbs", LINK_DOWN),
    "openmpi.no-active-port": (OPEN_MPI, LINK_DOWN),
}


@pytest.fixture(scope="module")
def guest(soft_roce_rack):
    guest = soft_roce_rack.node01
    soft_roce_rack.node02.stop()
    offer_packages(guest, PACKAGES)
    # To unpack them is enough, and an emulated processor takes minutes to install them.
    unpack = "dpkg-deb --fsys-tarfile $deb | tar -x -C / --keep-directory-symlink"
    guest.run(f"for deb in /var/cache/extras-*/*.deb; do {unpack}; done; ldconfig /usr/lib/libpsm1")
    return guest


@pytest.mark.parametrize("name", RUNS)
def test_a_real_log_gives_its_code_and_no_other(guest, tmp_path_factory, name):
    command, harm = RUNS[name]
    with guest.broken(*harm):
        run = guest.run(f"bash -c {shlex.quote(PAIR + command)} 2>&1", user="tester", check=False, timeout=200)
    log = tmp_path_factory.getbasetemp() / f"{name}.log"
    log.write_text(run.stdout)
    codes = {finding.code for host in report_on(log).values() for finding in host.findings}
    assert codes == {name.partition(".")[2]} - {"healthy"}, run.stdout
    assert codes or run.returncode == 0, run.stdout
