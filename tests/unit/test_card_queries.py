"""How the survey takes turns at the cards."""

from ansible_collections.linkup.rdma.plugins.module_utils.evidence.live import _collect_outputs
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.rows import FLASH, Command
from support.hosts import HostBuilder

CARDS = ("0000:41:00.0", "0000:81:00.0")


def ask(*commands):
    evidence = HostBuilder().card(CARDS[0]).card(CARDS[1]).evidence()
    _collect_outputs(evidence, commands)
    return evidence


def shell(name, script, topic="firmware", **options):
    return Command(name, ("sh",), ("-c", script), FLASH, topic, **options)


def test_the_two_addresses_of_one_flash_do_not_lock_each_other_out(tmp_path):
    evidence = ask(shell("read", f"mkdir {tmp_path}/lock && sleep 0.2 && rmdir {tmp_path}/lock", alone=True))
    assert [evidence.output("read", pci).ok for pci in CARDS] == [True, True]


def test_a_busy_card_stops_only_its_own_queries_of_that_topic():
    evidence = ask(
        shell("busy", "echo {pci}", stops=":41:"), shell("read", "true"), shell("modes", "true", "port_mode")
    )
    assert [evidence.output("read", pci) is None for pci in CARDS] == [True, False]
    assert evidence.output("modes", CARDS[0]).ok
