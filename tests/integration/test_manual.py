"""The manual's commands and plays, read from its pages and run as a new user would. In order, on the first rack."""

import inspect
import tarfile
from xml.etree import ElementTree

import pytest
import yaml

from lab.rack import HostSpec
from support.manual import Section
from support.next_kernel import FOLDER, NEXT, install_next_kernel
from support.site import Site, changed_hosts, on_sandboxes, results
from support.subnets import addresses, guid_of, keys_of, opensm_pids

NAMES = ("node01", "node02", "node03")
PROVEN, OK = ({name: [result] for name in NAMES} for result in ("proven", "ok"))
INVENTORY = "hosts.yml"


def doctor_line(purpose):
    return Section("docs/doctor.md", "The doctor").row(purpose)


@pytest.fixture(scope="module")
def site(make_shared_rack):
    site = Site(make_shared_rack([HostSpec(name, installed=False) for name in NAMES]))
    site.write(INVENTORY, on_sandboxes(Section("docs/first-rack.md", "Write the inventory").block("yaml")))
    return site


@pytest.fixture
def pull_cable(site):
    """Of node03, until the end of the test."""
    yield lambda: site.rack.pull_cable("node03")
    site.rack.restore_cable("node03")
    site.rack.wait_until_active()


def test_the_first_rack_is_looked_at_and_then_provisioned(site):
    check, rehearse, provision = Section("docs/first-rack.md", "Look, then act").commands()
    bare = site.files_of_hosts()
    assert site.run(check) == "The inventory is valid: 3 hosts.\n"
    plan = site.run(rehearse).partition("The plan (check mode")[2]
    assert all(word in plan for word in ("ibverbs-providers", "opensm", "once the cards can be asked")), plan
    assert site.files_of_hosts() == bare

    assert results(site.run(provision)) == PROVEN
    assert [bool(opensm_pids(host)) for host in site.rack] == [True, True, False]
    assert [(keys_of(host), addresses(host), host.cards[0].log) for host in site.rack] == [({0xFFFF}, {}, [])] * 3


def test_the_playbook_for_awx_is_a_provision_that_changes_nothing_more(site):
    site.write("awx.yml", Section("docs/own-ansible.md", "AWX").code("- import_playbook"))
    printed = site.run(f"ansible-playbook -i {INVENTORY} awx.yml")
    assert (results(printed), changed_hosts(printed)) == (PROVEN, [])


def test_from_then_on_the_rack_is_checked_and_a_bad_port_is_named(site, pull_cable):
    section, before = Section("docs/first-rack.md", "From then on"), site.files_of_hosts()
    printed = site.run(section.row("To check the cluster, changing nothing"))
    assert (results(printed), changed_hosts(printed)) == (PROVEN, [])
    assert {name: files.keys() for name, files in site.files_of_hosts().items()} == {
        name: files.keys() for name, files in before.items()
    }
    pull_cable()
    assert results(site.run(section.row("When a port is bad"), status=1)) == OK | {"node03": ["link-polling"]}


def test_the_doctor_asks_the_hosts_of_a_pattern(site):
    line = doctor_line("Diagnose a cluster over SSH").replace("[", "").replace("]", "")
    assert results(site.run(line, INV=INVENTORY, PATTERN="subnet_managers")) == {"node01": ["ok"], "node02": ["ok"]}


def test_a_baseline_shows_what_has_changed_and_is_held_against_an_inventory(site, pull_cable):
    site.run(doctor_line("Save a baseline"), INV=INVENTORY)
    captures = {path.name: path.stat().st_mode & 0o777 for path in (site.folder / "monday").iterdir()}
    assert captures == {f"{name}.linkup.json": 0o600 for name in NAMES}
    pull_cable()
    printed = site.run(doctor_line("See what has changed since"), status=1, INV=INVENTORY)
    assert results(printed) == OK | {"node03": ["link-polling"]}
    assert "warning changed-since-baseline: node03" in printed

    # The captures are from before the cable was pulled, so only the inventory can make a fault of them.
    site.run("cp -r monday captures")
    site.write("faster.yml", site.read(INVENTORY).replace("mode: ib", "mode: ib, min_rate: 400"))
    line = doctor_line("Compare saved evidence with an inventory")
    assert results(site.run(line, status=1, INV="faster.yml")) == {name: ["link-degraded"] for name in NAMES}


def test_a_public_bug_report_names_no_host_and_is_still_diagnosed(site):
    site.run(doctor_line("Make a public bug report"), INV=INVENTORY)
    with tarfile.open(site.folder / "report.tar.gz") as archive:
        text = "".join(member.name + archive.extractfile(member).read().decode() for member in archive)
    private = [*NAMES, *(guid_of(host)[2:] for host in site.rack)]
    assert [word for word in private if word in text.replace(":", "")] == []
    assert results(site.run("linkup doctor report.tar.gz")) == {f"host-00{number}": ["ok"] for number in (1, 2, 3)}


def test_the_doctor_reads_what_someone_sent(site, pull_cable, tmp_path):
    pull_cable()
    site.write("ibstat.txt", site.rack["node03"].run("ibstat").stdout)
    # The parts of a sosreport that bear on RDMA, in its layout.
    site.rack["node02"].run(
        f"""set -e; cd {tmp_path}; mkdir sosreport-node02; cd sosreport-node02
        mkdir -p sos_commands/infiniband sos_commands/kernel
        ibstat > sos_commands/infiniband/ibstat
        dmesg > sos_commands/kernel/dmesg
        cp -r --parents /etc/os-release /etc/opensm /etc/security/limits.d ."""
    )
    site.run(f"tar -caf sosreport.tar.xz -C {tmp_path} sosreport-node02")
    printed = site.run(doctor_line("Diagnose what someone sent"), status=1)
    assert results(printed) == {"ibstat": ["link-polling"], "sosreport": ["ok"]}


def test_init_writes_the_inventory_of_a_list_of_hosts(site):
    site.run(doctor_line("Write an inventory from a running cluster"), HOSTS=",".join(NAMES) + ",", DIR="starter")
    groups = yaml.safe_load(site.read("starter/hosts.yml"))["all"]["children"]
    assert {name: tuple(group["hosts"]) for name, group in groups.items()} == {
        "connectx_6_ib": NAMES,
        "subnet_managers": NAMES[:2],
    }
    assert results(site.run("linkup doctor -i starter")) == OK


def test_the_plays_of_your_own_prepare_and_prove_their_hosts(site):
    with_roles, with_modules = Section("docs/own-ansible.md", "Roles and modules").blocks("yaml")
    site.write("compute.ini", "[compute]\nnode03 ansible_user=tester\n")
    site.write("roles.yml", with_roles)
    site.write("modules.yml", with_modules)
    playbook = f"ansible-playbook -i {INVENTORY} -i compute.ini"
    site.rack["node03"].run("modprobe -r mlx5_ib")

    printed = site.run(f"{playbook} roles.yml")
    assert (results(printed), changed_hosts(printed)) == ({"node03": ["proven"]}, ["node03"])
    assert '"proven": true' in site.run(f"{playbook} modules.yml -v").partition("TASK [Prove the ports]")[2]


def test_the_job_in_ci_fails_on_a_next_kernel_that_would_lose_the_card(site):
    [job] = yaml.safe_load(Section("docs/upgrades.md", "In CI").block("yaml")).values()
    [line] = job["script"]
    install_next_kernel(site.rack["node03"], without="mlx5_ib")
    site.rack["node03"].run(f"install -D /dev/null {FOLDER}/kernel/drivers/infiniband/hw/mlx5/mlx5_ib.ko")
    assert "at the next boot" in site.run(line, status=2)
    junit = ElementTree.fromstring(site.read(job["artifacts"]["reports"]["junit"]))
    failed = [
        (case.get("classname"), failure.get("type"))
        for case in junit.iter("testcase")
        for failure in case.iter("failure")
    ]
    assert failed == [("node03", "modules-missing-for-kernel")]


def test_an_upgrade_is_mended_rehearsed_and_booted(site):
    mend, rehearse, reboot = Section("docs/upgrades.md", "OS upgrades").commands()
    # A sandbox's modules are empty files, of which the real depmod can make no index.
    depmod = '#!/bin/sh\ncd /usr/lib/modules && cp "$(uname -r)/modules.dep" "$1"\n'
    site.rack["node03"].write("/usr/sbin/depmod", depmod, 0o755)
    assert changed_hosts(site.run(mend)) == ["node03"]
    assert f"reboot for kernel {NEXT}" in site.run(rehearse)
    assert [host.boots for host in site.rack] == [1, 1, 1]
    assert results(site.run(reboot)) == PROVEN | {"node03": ["proven", "drift"]}
    assert [host.boots for host in site.rack] == [1, 1, 2]
    assert site.rack["node03"].read("/proc/sys/kernel/osrelease") == f"{NEXT}\n"


def test_the_example_of_a_test_passes(request):
    names = {}
    exec(Section("docs/lab.md", "Writing a test").block("python"), names)
    [example] = [value for name, value in names.items() if name.startswith("test_")]
    example(*map(request.getfixturevalue, inspect.signature(example).parameters))
