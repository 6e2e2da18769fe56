"""rdma_driver in a whole run. Sandboxes have no DKMS: tests/guests/test_driver_stack.py makes the changes."""

import subprocess

from lab.sandbox.standins import REAL
from support.fresh_rack import codes_by_host
from support.next_kernel import install_next_kernel


def test_check_mode_shows_the_change_and_a_wrong_package_stops_it_before_any_reboot(make_rack, tmp_path):
    (tmp_path / "tree/DEBIAN").mkdir(parents=True, mode=0o755)
    (tmp_path / "tree/DEBIAN/control").write_text("Package: doca-host\nVersion: 1\nArchitecture: all\n")
    package = tmp_path / "doca-host_3.2.1_all.deb"
    subprocess.run(["dpkg-deb", "--build", tmp_path / "tree", package], check=True, capture_output=True)
    rack = make_rack(2)
    host = rack["node01"]
    rack.start_subnet_manager("node02")
    install_next_kernel(host)
    host.run(["ln", "-s", f"{REAL}/usr/bin/dpkg-deb", "/usr/bin"])
    rack.write_inventory(
        {
            "rdma_driver": {"package": str(package)},
            "rdma_activation": "reboot",
            "rdma_report_json": str(rack.inventory.with_name("report.json")),
        }
    )
    checked = rack.playbook("linkup.rdma.provision", "--limit=node01", "--check")
    assert "replace inbox with doca-3.2.1" in checked.stdout, checked.stdout
    assert not host.exists("/var/lib/linkup-driver")

    run = rack.playbook("linkup.rdma.provision", "--limit=node01")
    assert (codes_by_host(rack), host.boots) == ({"node01": ["driver-version-unavailable"]}, 1), run.stdout
