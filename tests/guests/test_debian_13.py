"""The demo's fresh rack on Debian 13, with that release's kernel, systemd, rdma-core and Python."""

import json

from lab.guests.demo import PROVISION, changes_in, proofs_in_report, set_up_fresh_rack
from lab.guests.rack import running_rack
from lab.guests.system import DEBIAN_13

VERSIONS = "uname -r; systemctl --version | head -n 1; dpkg-query --show rdma-core; python3 --version"


def test_provision_proves_a_fresh_rack_and_then_changes_nothing():
    with running_rack(release=DEBIAN_13) as rack:
        set_up_fresh_rack(rack)
        first = rack.playbook(PROVISION)
        assert first.returncode == 0, first.stdout
        assert proofs_in_report(rack) == {"node01": ["fabric"], "node02": ["fabric"]}
        hosts = json.loads((rack.folder / "report.json").read_text())["hosts"]
        assert [host["findings"] for host in hosts.values()] == [[], []]

        versions = rack.node02.run(VERSIONS).stdout.splitlines()
        wanted = ("6.12.", "systemd 257 ", "rdma-core\t56.", "Python 3.13.")
        assert all(map(str.startswith, versions, wanted)), versions
        rack.node02.run("ping -c 1 -W 20 -I ib0 10.10.0.1")

        second = rack.playbook(PROVISION)
        assert (second.returncode, changes_in(second.stdout)) == (0, {"node01": 0, "node02": 0}), second.stdout
