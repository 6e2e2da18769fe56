"""The activate module alone: its guards, drain and resume, and reboots."""

import json

import pytest

from lab.rack import HostSpec, wait_until
from support.firmware import CX6, JOURNALS, codes

RESET = {"activation": "reset", "wait": 30}
HOOKS = {"drain": "echo drain >> /run/hooks", "resume": "echo resume >> /run/hooks"}
ETH = {"ports": [{"mode": "eth"}]}

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    return make_shared_rack(1)


@pytest.fixture
def host(rack):
    """With new firmware pending."""
    host = rack["node01"]
    host.run(f"rm -rf {JOURNALS} /run/hooks")
    host.cards[0].set(version=CX6.new, running=CX6.old, link_types=["ib"], next_link_types=["ib"], log=[])
    host.cards[0].set(bad_versions=[], stuck_until=None, forgets=False, can_reset=True, locked=False)
    return host


def play(rack, *tasks):
    path = rack.inventory.with_name("play.yml")
    path.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    return rack.playbook(path)


def test_a_reset_is_rehearsed_then_done_once_between_drain_and_resume(rack, host):
    card, before = host.cards[0], host.changes()
    assert codes(rack.module(host, "activate")) == ["firmware-pending-reset"]
    host.run(f"rm -r {JOURNALS}")
    rehearsal = rack.module(host, "activate", RESET | HOOKS, check=True, diff=True)
    assert rehearsal["diff"][0]["before"] == f"firmware {CX6.new}\n"
    assert (host.changes(), host.exists("/run/hooks"), card.log) == (before, False, [])

    note = "cat /sys/class/infiniband/*/fw_ver >> /run/hooks"
    result = rack.module(host, "activate", RESET | {"drain": note, "resume": note})
    assert (result["changes"], result["pending"]) == (rehearsal["changes"], [])
    assert not rack.module(host, "activate", RESET | HOOKS)["changed"]
    assert host.read("/run/hooks").split() == [CX6.old, CX6.new]
    assert card.log == [{"action": "reset", "by": "tool"}]


def test_a_card_that_offers_only_a_reboot_is_not_reset(rack, host):
    host.cards[0].set(can_reset=False)
    assert "cannot be reset alone" in rack.module(host, "activate", RESET)["findings"][0]["seen"]
    assert host.cards[0].log == []


def test_a_reset_that_the_tool_refuses_gives_way_to_a_reboot_where_that_is_allowed(rack, host):
    host.cards[0].set(faults={"before-reset": "fail"})
    result = rack.module(host, "activate", {"activation": "reboot"})
    assert (codes(result), result["reboot_required"], host.cards[0].count("reset")) == ([], True, 0)


def test_a_card_whose_flash_is_locked_is_neither_reset_nor_rebooted(rack, host):
    host.cards[0].set(locked=True)
    for arguments in RESET, {"activation": "reboot", "reason": "a new kernel"}:
        result = rack.module(host, "activate", arguments)
        assert (codes(result), result["changed"], result["reboot_required"]) == (["flash-locked"], False, False)


def test_a_host_whose_links_cannot_be_noted_is_not_rebooted(rack, host):
    path = f"{JOURNALS}/{host.cards[0].pci}.json"
    host.run(f"mkdir -p {path}")
    result = rack.module(host, "activate", {"activation": "reboot", "reason": "a new kernel"})
    assert (codes(result), result["reboot_required"]) == (["step-failed"], False)


def test_a_failed_drain_stops_the_reset_and_a_failed_resume_is_tried_again(rack, host):
    assert codes(rack.module(host, "activate", RESET | {"drain": "exit 3"})) == ["drain-failed"]
    assert host.cards[0].log == []
    assert codes(rack.module(host, "activate", RESET | HOOKS | {"resume": "exit 3"})) == ["resume-failed"]
    assert rack.module(host, "activate", RESET | HOOKS)["changes"] == ["resume the host"]


def test_a_host_that_lost_its_link_stays_drained(rack, host):
    host.cards[0].set(bad_versions=[CX6.new])
    for _ in range(2):
        assert codes(rack.module(host, "activate", RESET | HOOKS | {"wait": 0})) == ["activation-lost-link"]
    assert (host.read("/run/hooks"), host.cards[0].count("reset")) == ("drain\n", 1)


def test_a_process_that_uses_the_card_is_named_until_the_drain_ends_it(rack, host):
    job = host.start("exec 3< /dev/infiniband/uverbs0; echo $$ > /run/job.pid; exec sleep 600")
    wait_until(lambda: host.run("grep -x sleep /proc/$(cat /run/job.pid)/comm", check=False).stdout)
    result = rack.module(host, "activate", RESET | HOOKS)
    assert (codes(result), host.cards[0].log) == (["reset-card-in-use"], [])
    assert "sleep (pid" in result["msg"]
    assert host.read("/run/hooks") == "drain\nresume\n"
    drain = "job=$(cat /run/job.pid); kill $job; while [ -e /proc/$job/fd/3 ]; do sleep 0.1; done"
    assert codes(rack.module(host, "activate", RESET | {"drain": drain})) == []
    job.wait()


def test_storage_over_rdma_counts_as_a_user(make_rack):
    rack = make_rack(1)
    host = rack["node01"]
    host.cards[0].set(version=CX6.new)
    files = {"class/nvme/nvme0/transport": "rdma", "class/nvme/nvme1/transport": "pcie", "module/ko2iblnd/refcnt": "1"}
    for path, text in files.items():
        (host.sys / path).parent.mkdir(parents=True)
        (host.sys / path).write_text(f"{text}\n")
    seen = rack.module(host, "activate", RESET)["findings"][0]["seen"]
    assert (seen, host.cards[0].log) == ("RDMA is in use by the NVMe controller nvme0, Lustre's LNet", [])


@pytest.mark.parametrize(
    ("route", "default", "refused"),
    [("ib0", "eno1", True), ("wg0", "ib0", True), ("wg0", "eno1", False), ("", "eno1", True)],
)
def test_the_card_that_carries_the_connection_is_not_reset(rack, host, route, default, refused):
    routes = f'case "$*" in *get*) echo "192.0.2.1 dev {route}";; *default) echo "default dev {default}";; esac'
    host.write("/run/routes/ip", f"#!/bin/sh\n{routes}\n", 0o755)
    # As under sudo, only a process above the module has the variable.
    login = ["env", "SSH_CONNECTION=192.0.2.1 50000 192.0.2.2 22", "sh", "-c"]
    script = 'PATH=/run/routes:$PATH env -u SSH_CONNECTION "$@"; true'
    done = host.run([*login, script, "sh", *rack.module_command("activate")], stdin=rack.module_input(RESET))
    assert codes(json.loads(done.stdout)) == ["reset-cuts-connection"] * refused
    assert host.cards[0].count("reset") == (not refused)


def test_the_master_is_reset_only_once_a_standby_answers(make_rack):
    rack = make_rack([HostSpec("node01"), HostSpec("node02")])
    master, card = rack["node01"], rack["node01"].cards[0]
    rack.start_subnet_manager(master)
    card.set(version=CX6.new)
    assert codes(rack.module(master, "activate", RESET | HOOKS)) == ["reset-last-manager"]
    assert (card.log, master.exists("/run/hooks")) == ([], False)
    assert codes(rack.module(master, "activate", RESET | {"last_manager": "allow"}, check=True)) == []

    rack.start_subnet_manager("node02")
    wait_until(lambda: master.run("saquery -s").stdout.count("EndPortLid") == 2)
    result = rack.module(master, "activate", RESET)
    assert (codes(result), card.running) == ([], CX6.new)
    assert result["changes"][-1].startswith("restart opensm")


@pytest.mark.slow
def test_what_neither_a_reset_nor_a_reboot_loads_is_reported_and_not_tried_again(rack, host):
    card, boots = host.cards[0], host.boots
    card.set(stuck_until="power-cycle", next_link_types=["eth"])
    run = play(rack, {"linkup.rdma.activate": {"activation": "reboot"}})
    assert "activation-not-applied" in run.stdout
    assert (card.count("reset"), host.boots) == (1, boots + 1)
    again = rack.module(host, "activate", {"activation": "reboot"})
    assert (codes(again), again["changed"]) == (["activation-not-applied"], False)
    assert "power-cycle" in again["msg"]


def test_a_setting_that_the_card_discards_is_reported_and_not_reset_for_again(rack, host):
    host.cards[0].set(forgets=True)
    for _ in range(2):
        assert rack.module(host, "port_mode", ETH)["changed"]
        assert codes(rack.module(host, "activate", RESET)) == ["activation-not-applied"]
    assert host.cards[0].count("reset") == 1


@pytest.mark.slow
def test_a_reboot_that_fails_is_named_and_the_next_one_is_made_for_its_reason(rack, host):
    boots, task = host.boots, {"linkup.rdma.activate": {"activation": "reboot", "reason": "a new kernel", **HOOKS}}
    host.run("mv /usr/sbin/shutdown /usr/sbin/shutdown.saved")
    host.write("/usr/sbin/shutdown", "#!/bin/sh\necho inhibited >&2; exit 1\n", 0o755)
    run = play(
        rack,
        {**task, "register": "first", "ignore_errors": True},
        {"ansible.builtin.raw": "mv /usr/sbin/shutdown.saved /usr/sbin/shutdown"},
        {**task, "register": "second"},
        {"ansible.builtin.assert": {"that": ["first.findings[0].code == code", "second.rebooted"]}}
        | {"vars": {"code": "reboot-failed"}},
    )
    assert run.returncode == 0, run.stdout
    assert (host.boots, host.exists(f"{JOURNALS}/drained")) == (boots + 1, False)
