"""Whether a board's description allows a reset."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import TIMED_OUT, Output
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import sharing
from support.hosts import healthy


@pytest.mark.parametrize(
    ("output", "refused"),
    [
        (Output(0, "Description: ConnectX-6 VPI adapter card\n", ""), False),
        (Output(0, "Description: ConnectX-6 VPI adapter card; Multi-Host\n", ""), True),
        (Output(TIMED_OUT, "", "mstflint gave no answer in 180 s"), True),
    ],
)
def test_only_a_board_that_is_known_to_serve_one_host_is_reset_unasked(monkeypatch, output, refused):
    monkeypatch.setattr(sharing, "find_program", lambda *_: "mstflint")
    monkeypatch.setattr(sharing, "run", lambda *_, **__: output)
    [card] = healthy().survey().cards
    assert bool(sharing.described_refusal(card, sharing.Sharing())) == refused
    assert sharing.described_refusal(card, sharing.Sharing(allowed=[card.pci])) is None
