"""The memlock limit of the daemons that start jobs."""

import shutil
import subprocess

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.evidence.live import collect
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers import daemons
from lab.rack import wait_until
from support.hosts import healthy
from support.racks import findings_of


@pytest.mark.parametrize(
    ("limit", "found"),
    [("65536", ["error"]), ("8388608", ["error"]), ("68719476736", ["warning"]), ("unlimited", [])],
)
@pytest.mark.parametrize("name", ["slurmd", "pbs_mom", "containerd", "kubelet"])
def test_a_daemon_that_kept_a_default_limit_fails_the_host(name, limit, found):
    host = healthy().output("daemon-memlock", f"{name} Max locked memory         {limit}      unlimited       bytes\n")
    assert [(each.code, each.subject, each.severity) for each in findings_of(host)] == [
        ("memlock-low", name, severity) for severity in found
    ]


def test_the_limit_is_read_from_the_running_process(tmp_path):
    program = shutil.copy(shutil.which("cat"), tmp_path / "slurmd")
    with subprocess.Popen(["prlimit", "--memlock=61440", program], stdin=subprocess.PIPE):
        wait_until(lambda: ("slurmd", 61440) in daemons.read_limited(collect(daemons.ROWS, with_cards=False)), 10)
    assert ("slurmd", 61440) not in daemons.read_limited(collect(daemons.ROWS, with_cards=False))
