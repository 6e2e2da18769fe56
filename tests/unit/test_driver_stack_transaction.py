"""Decisions of a change of stack that the stub repositories do not reach."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import Output
from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack import sources
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack.tools import apt
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack.tools.base import UPDATER, Transaction
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack.transaction import (
    Target,
    resolve,
    resolve_additions,
)

NVIDIAS = "deb [signed-by=/k.gpg] https://linux.mellanox.com/public/repo/doca/2.9.1/ubuntu24.04/x86_64/ ./\n"
UBUNTUS = "deb http://archive.example/ubuntu noble main\n"


class Tool:
    """Does as it is asked. A package in `needs` brings another, and goes with it."""

    def __init__(self, has, needs=None):
        self.has, self.needs = has, needs or {}

    def offered(self, names):
        return {name: self.has[name] for name in names if name in self.has}

    def simulate(self, request):
        brought = {self.needs[name]: "2" for name in request.install if name in self.needs}
        lost = [name for name, needed in self.needs.items() if needed in request.remove]
        return Transaction({**request.install, **brought}, [*request.remove, *lost])


def to_inbox(installed, has, needs=None):
    tool = Tool(has, needs)
    target = Target(sources.Source(tool, {}, {}), ["librdmacm1"])
    return resolve(target, tool, installed, [name for name in installed if installed[name] == "nvidia"]).request


def test_going_back_takes_a_renamed_library():
    request = to_inbox({"librdmacm1": "nvidia", "perftest": "nvidia"}, {"librdmacm1t64": "50", "perftest": "4"})
    assert request == ({"librdmacm1t64": "50"}, ["librdmacm1", "perftest"])


def test_going_back_keeps_an_extra_that_the_site_needs():
    request = to_inbox({"ucx": "nvidia", "solver": "1"}, {"librdmacm1": "50", "ucx": "1.16"}, {"solver": "ucx"})
    assert request == ({"librdmacm1": "50", "ucx": "1.16"}, [])


def test_an_installed_updater_is_removed_and_never_upgraded():
    offered = {"doca-ofed": "2", UPDATER: "2"}
    target = Target(sources.Source(Tool(offered), {}, offered), ["doca-ofed"])
    installed = dict.fromkeys(offered, "1")
    assert resolve(target, Tool({}), installed, installed).request == ({"doca-ofed": "2"}, [UPDATER])


def test_a_driver_that_needs_the_updater_is_refused():
    offered = dict.fromkeys(("doca-ofed", "rdma-core", UPDATER), "2")
    target = Target(sources.Source(Tool(offered, {"rdma-core": UPDATER}), {}, offered), ["doca-ofed"])
    with pytest.raises(Refusal, match="firmware-updater-required"):
        resolve(target, Tool({}), {"rdma-core": "1"}, [])


def files_of(files):
    return sources.host_files(type("Files", (), {"host_files": lambda: files}))


def test_nvidias_repositories_are_known_by_name_or_address():
    files = {"/a/site.list": f"#{NVIDIAS}{UBUNTUS}", "/a/hpc.list": NVIDIAS, "/a/doca.list": UBUNTUS}
    assert [list(each) for each in files_of(files)] == [["/a/site.list"], ["/a/hpc.list", "/a/doca.list"]]


def test_a_file_with_both_kinds_of_repository_is_not_turned_off():
    with pytest.raises(Refusal, match="driver-change-refused"):
        files_of({"/etc/apt/sources.list": UBUNTUS + NVIDIAS})


def test_build_tools_are_not_installed_while_apt_would_configure_a_waiting_updater(monkeypatch):
    listing = f"Inst dkms (3.0 Debian [all])\nConf dkms (3.0 Debian [all])\nConf {UPDATER} (24.10 DOCA [amd64])\n"
    monkeypatch.setattr(apt, "run", lambda *_, **__: Output(0, listing, ""))
    monkeypatch.setattr(apt.Apt, "__init__", lambda self: setattr(self, "_options", []))
    with pytest.raises(Refusal, match=UPDATER):
        resolve_additions(sources.Source(apt.Apt(), {}, {}), {"dkms": None})


def test_recovery_removes_the_updater_before_it_configures_what_is_waiting(monkeypatch):
    commands = []
    monkeypatch.setattr(apt, "run", lambda argv, **_: commands.append(argv) or Output(0, "", ""))
    apt.Apt.recover(None)
    assert [argv[-2:] for argv in commands] == [["--remove", UPDATER], ["--configure", "--pending"]]
