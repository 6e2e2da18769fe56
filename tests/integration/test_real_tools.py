"""What only the real mstflint, mstconfig and mstfwreset show. All other sandbox tests of mlx5 cards run on them too."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.cards import ROWS
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.script import capture_script
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.transcript import read_transcript
from lab.images import write_image
from lab.rack import CardSpec, HostSpec, wait_until
from support.firmware import CX6, JOURNALS, codes, kill_module_at, new_images

OEM = "MT_0000000999"
RESET = {"activation": "reset", "wait": 10}
ETH = {"ports": [{"mode": "eth"}]}

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    return make_shared_rack([HostSpec("node01", [CardSpec()])])


@pytest.fixture
def host(rack):
    host = rack["node01"]
    host.run(f"rm -rf {JOURNALS}; echo 0 > {numvfs(host)}")
    host.install("pciutils", "mstflint")
    card = host.cards[0]
    card.set(version=CX6.old, running=CX6.old, psid=CX6.psid, running_psid=CX6.psid, log=[], accesses=[])
    card.set(link_types=["ib"], next_link_types=["ib"], updating=False, locked=False, secure=False, driver_resets=True)
    return host


def numvfs(host):
    return f"/sys/bus/pci/devices/{host.cards[0].pci}/sriov_numvfs"


def resets(card):
    return [entry["by"] for entry in card.log if entry["action"] == "reset"]


def test_a_burn_and_a_port_mode_are_loaded_by_one_reset_and_the_backup_is_an_image(rack, host, tmp_path):
    card = host.cards[0]
    for name, arguments in ("firmware", {"images": new_images(tmp_path, CX6)}), ("port_mode", ETH), ("activate", RESET):
        assert codes(rack.module(host, name, arguments)) == []
    assert (card.running, card.modes, resets(card)) == (CX6.new, ["eth"], ["tool"])
    assert CX6.old in host.run(f"mstflint -i {JOURNALS}/{card.pci}.backup.bin query").stdout


def test_staged_firmware_is_not_loaded_by_a_reset_that_was_for_a_port_mode(rack, host, tmp_path):
    card = host.cards[0]
    for name, arguments in ("firmware", {"images": new_images(tmp_path, CX6)}), ("port_mode", ETH):
        rack.module(host, name, arguments)
    result = rack.module(host, "activate", RESET | {"keep_firmware": [card.pci]})
    assert (codes(result), card.running, resets(card)) == (["foreign-setting-pending"], CX6.old, [])


@pytest.mark.parametrize("version", [CX6.new, CX6.old])
def test_a_cross_flash_is_burned_once_and_then_loaded(rack, host, tmp_path, version):
    card = host.cards[0]
    arguments = {"images": [write_image(tmp_path, version, OEM)], "psid_change": {CX6.psid: OEM}}
    first, second = (rack.module(host, "firmware", arguments) for _ in range(2))
    assert (codes(first), second["changed"], card.count("burn")) == ([], False, 1)
    assert (second["cards"][0]["psid"], second["cards"][0]["pending"]) == (OEM, True)
    assert codes(rack.module(host, "activate", RESET)) == []
    assert (card.running, card.running_psid) == (version, OEM)


def test_a_cross_flash_that_is_not_loaded_yet_can_be_burned_over(rack, host, tmp_path):
    card = host.cards[0]
    card.set(version=CX6.new, psid=OEM)
    result = rack.module(host, "firmware", {"images": [write_image(tmp_path, "20.40.1000", OEM)]})
    assert (codes(result), card.version, card.psid) == ([], "20.40.1000", OEM)


def test_a_secure_card_is_read_and_burned_through_its_firmware(rack, host, tmp_path):
    host.cards[0].set(secure=True)
    result = rack.module(host, "firmware", {"images": [write_image(tmp_path, CX6.new, CX6.psid, secure=True)]})
    assert (codes(result), result["cards"][0]["version"]) == ([], CX6.new)


def test_a_plain_query_cancels_an_update(host):
    """The premise of the next tests, in the real tool's own code."""
    card = host.cards[0]
    card.set(updating=True)
    host.run(f"mstflint -d {card.pci} query")
    assert (card.updating, card.count("cancel")) == (False, 1)


@pytest.mark.parametrize("knobs", [{"updating": True}, {"updating": True, "secure": True}, {"locked": True}], ids=str)
def test_another_programs_update_is_reported_and_left_alone(rack, host, tmp_path, knobs):
    card = host.cards[0]
    card.set(version=CX6.new, **knobs)
    runs = [
        ("firmware", {"images": [write_image(tmp_path, "20.40.1000", CX6.psid)]}, True),
        ("activate", RESET, False),
        ("activate", {"activation": "reboot", "reason": "a new kernel"}, False),
    ]
    for name, arguments, check in runs:
        result = rack.module(host, name, arguments, check=check)
        assert (codes(result), result["changed"]) == (["flash-locked"], False)
    assert card.log == []


@pytest.mark.parametrize("secure", [False, True])
def test_neither_a_survey_nor_a_capture_cancels_a_burn_under_way(rack, host, tmp_path, secure):
    card = host.cards[0]
    card.set(secure=secure)
    arguments = {"images": [write_image(tmp_path, CX6.new, CX6.psid, secure=secure)]}
    kill_module_at(rack, host, "during-burn", "firmware", arguments)
    try:
        rack.module(host, "facts", {"topics": ["firmware"]})
        printed = host.run(["sh"], stdin=capture_script(ROWS, ["firmware"], "MARK")).stdout
    finally:
        card.set(faults={})
    wait_until(lambda: not host.exists(f"{JOURNALS}/{card.pci}.image.bin"))
    assert (card.count("cancel"), card.version) == (0, CX6.new)
    assert read_transcript(printed, "MARK", ROWS).output("update", card.pci).ok


@pytest.mark.parametrize("mstreg", ["rm $tool", "rm $tool; ln -s /bin/false $tool"], ids=["missing", "failing"])
def test_without_an_answer_from_mstreg_a_secure_card_is_left_alone(make_rack, tmp_path, mstreg):
    rack = make_rack([HostSpec("node01", [CardSpec(secure=True, updating=True)])])
    host, card = rack["node01"], rack["node01"].cards[0]
    host.run(f"for tool in $(which -a mstreg mlxreg | xargs realpath -s | sort -u); do {mstreg}; done", check=False)
    result = rack.module(host, "firmware", {"images": [write_image(tmp_path, CX6.new, CX6.psid, secure=True)]})
    host.run(["sh"], stdin=capture_script(ROWS, ["firmware"], "MARK"))
    assert (card.updating, card.log) == (True, [])
    assert (codes(result), "mstreg" in result["findings"][0]["seen"]) == (["fw-tool-failed"], True)
    assert codes(rack.module(host, "activate", RESET)) == ["fw-tool-failed"]


def test_a_capture_reads_an_idle_secure_card_through_its_firmware(host):
    host.cards[0].set(secure=True)
    printed = host.run(["sh"], stdin=capture_script(ROWS, ["firmware"], "MARK")).stdout
    assert CX6.old in read_transcript(printed, "MARK", ROWS).output("flint", host.cards[0].pci).stdout


@pytest.fixture
def opensm(host):
    """A process of that name is all that the tool looks for. It may serve another card."""
    process = host.start("ln -sf /bin/sleep /run/opensm; echo $$ > /run/opensm.pid; exec /run/opensm 600")
    wait_until(lambda: host.run("pgrep opensm", check=False).stdout)
    yield
    host.run("kill $(cat /run/opensm.pid)", check=False)
    process.wait()


def test_while_opensm_runs_the_driver_resets_the_card(rack, host, opensm):
    card = host.cards[0]
    card.set(version=CX6.new)
    assert codes(rack.module(host, "activate", RESET)) == []
    assert (card.running, resets(card)) == (CX6.new, ["driver"])


def test_where_the_driver_cannot_opensm_is_named_until_a_drain_stops_it(rack, host, opensm):
    card = host.cards[0]
    card.set(version=CX6.new, driver_resets=False)
    result = rack.module(host, "activate", RESET)
    assert (codes(result), result["changed"]) == (["reset-card-in-use"], False)
    assert "opensm" in result["findings"][0]["seen"]
    drain = "kill $(cat /run/opensm.pid); while pgrep opensm; do sleep 0.1; done"
    assert codes(rack.module(host, "activate", RESET | {"drain": drain})) == []
    assert resets(card) == ["tool"]


def test_virtual_functions_are_never_removed_by_a_reset(rack, host):
    card = host.cards[0]
    card.set(version=CX6.new)
    host.run(f"echo 4 > {numvfs(host)}")
    result = rack.module(host, "activate", RESET)
    assert (codes(result), result["changed"]) == (["reset-card-in-use"], False)
    assert "4 virtual functions" in result["findings"][0]["seen"]
    assert codes(rack.module(host, "activate", RESET | {"drain": "true", "resume": "true"})) == ["reset-card-in-use"]
    assert not host.exists(f"{JOURNALS}/drained")
    assert rack.module(host, "activate", {"activation": "reboot"})["reboot_required"]
    assert (host.read(numvfs(host)), resets(card)) == ("4\n", [])


def test_without_setpci_the_driver_resets_the_card_or_the_package_is_named(rack, host):
    card = host.cards[0]
    host.run("apt-get remove pciutils")
    card.set(version=CX6.new, driver_resets=False)
    assert "pciutils" in rack.module(host, "activate", RESET)["findings"][0]["fix"]
    card.set(driver_resets=True)
    assert codes(rack.module(host, "activate", RESET)) == []
    assert (card.running, resets(card)) == (CX6.new, ["driver"])


def test_a_bare_host_gets_all_that_a_reset_by_the_tool_needs(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec(driver_resets=False)], installed=False)])
    card = rack["node01"].cards[0]
    card.set(version=CX6.new)
    rack.module("node01", "drivers")
    assert (codes(rack.module("node01", "activate", RESET)), resets(card)) == ([], ["tool"])


def test_the_tools_can_reach_no_device_but_the_emulated_ones(host):
    assert host.run("ls -A /proc/bus 2>/dev/null; lspci -n | cut -d' ' -f1").stdout.split() == ["00:01.0", "41:00.0"]
