"""The fault matrix: a tool fails or dies, or the run is killed, at each step of burn, set and reset."""

import json

import pytest

from lab.card.state import STEPS
from lab.rack import CardSpec, HostSpec, wait_until
from support.firmware import CX6, JOURNALS, codes, kill_module_at, new_images, start_module

FAILURES = {"burn": "firmware-burn-failed", "set": "port-mode-set-failed", "reset": "reset-failed"}


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    return make_shared_rack([HostSpec("node01", [CardSpec()])])


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    return {
        "burn": ("firmware", {"images": new_images(tmp_path_factory.mktemp("images"), CX6)}),
        "set": ("port_mode", {"ports": [{"mode": "eth"}]}),
        "reset": ("activate", {"activation": "reset", "wait": 5, "drain": "true", "resume": "touch /run/resumed"}),
    }


def prepared(rack, deed):
    """The host as the deeds before this one leave it."""
    host = rack["node01"]
    host.run(f"rm -rf {JOURNALS} /run/resumed")
    card = host.cards[0]
    card.set(running=CX6.old, link_types=["ib"], faults={}, log=[])
    card.set(version=CX6.old if deed == "burn" else CX6.new, next_link_types=["eth" if deed == "reset" else "ib"])
    return host, card


def is_done(card, deed):
    done = {
        "burn": card.version == CX6.new,
        "set": card.next_link_types == ["eth"],
        "reset": (card.running, card.modes) == (CX6.new, ["eth"]),
    }
    return done[deed]


@pytest.mark.parametrize("fault", ["fail", "die"])
@pytest.mark.parametrize("step", STEPS)
def test_after_a_tool_fails_a_rerun_converges(rack, modules, step, fault):
    moment, deed = step.split("-")
    host, card = prepared(rack, deed)
    guid = card.guid
    card.set(faults={step: fault})
    first = rack.module(host, *modules[deed])
    # What reads back as done is done, whatever the tool said. A failed reset may have left the driver down, though.
    assert codes(first) == ([] if moment == "after" and deed != "reset" else [FAILURES[deed]])
    assert not host.exists("/run/resumed")

    assert codes(rack.module(host, *modules[deed])) == []
    assert is_done(card, deed)
    # Only a burn that never finished is begun again.
    assert card.count(deed) == (2 if moment == "during" else 1)
    assert host.exists("/run/resumed") == (deed == "reset")
    assert card.guid == guid


@pytest.mark.parametrize(("step", "signal"), list(zip(STEPS, ["HUP", "INT", "KILL"] * 3, strict=False)))
def test_a_tool_outlives_its_run_and_the_next_run_waits_for_it(rack, modules, step, signal):
    deed = step.split("-")[1]
    host, card = prepared(rack, deed)
    kill_module_at(rack, host, step, *modules[deed], signal)

    with start_module(rack, host, *modules[deed]) as rerun:
        try:
            wait_until(
                lambda: (
                    f"{JOURNALS}/lock"
                    in host.run("ls -l /proc/$(cat /run/module.pid || echo 0)/fd", check=False).stdout
                )
            )
        finally:
            card.set(faults={})
        result = json.loads(rerun.stdout.read())
    assert codes(result) == []
    assert is_done(card, deed)
    assert card.count(deed) == 1
    assert result["changes"] == ["resume the host"] * (deed == "reset")
    assert not host.exists(f"{JOURNALS}/{card.pci}.image.bin")


def test_after_a_power_cut_in_a_failsafe_burn_a_rerun_converges(rack, modules):
    host, card = prepared(rack, "burn")
    kill_module_at(rack, host, "during-burn", *modules["burn"])
    host.power_off()
    card.set(faults={})
    host.power_on()
    assert rack.module(host, *modules["burn"])["cards"][0]["version"] == CX6.new
    journal = json.loads(host.read(f"{JOURNALS}/{card.pci}.json"))
    assert journal["burn"]["before"]["guids"] == [f"{card.guid:016x}"]


@pytest.mark.parametrize("deed", FAILURES)
def test_a_journal_from_a_newer_release_is_neither_ignored_nor_written_over(rack, modules, deed):
    host, card = prepared(rack, deed)
    journal, newer = f"{JOURNALS}/{card.pci}.json", '{"format": 2}'
    host.write(journal, newer)
    result = rack.module(host, *modules[deed])
    assert (codes(result), card.log, host.read(journal)) == (["step-failed"], [], newer)
    assert "newer Linkup" in result["msg"]


def test_a_flash_that_lost_its_guids_is_not_loaded(rack, modules):
    host, card = prepared(rack, "burn")
    guid = card.guid
    rack.module(host, *modules["burn"])
    journal = f"{JOURNALS}/{card.pci}.json"
    host.write(journal, host.read(journal).replace(f"{guid:016x}", "0002c903000000f0"))
    result = rack.module(host, *modules["reset"])
    assert codes(result) == ["firmware-identity-changed"]
    assert "0002c903000000f0" in result["findings"][0]["fix"]
    assert card.count("reset") == 0
