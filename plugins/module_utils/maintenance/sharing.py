"""Tells the cards whose reset reaches beyond this host."""

import re
from typing import Collection, NamedTuple, Optional

from ..base.commands import find_program, run
from ..base.finding import Finding
from ..devices import flint
from ..devices.cards import Card


class Sharing(NamedTuple):
    """By PCI address: the cards known to be `multi_host`, and the shared cards whose reset is `allowed`."""

    multi_host: Collection[str] = ()
    allowed: Collection[str] = ()


def shared_refusal(card: Card, sharing: Sharing) -> Optional[Finding]:
    if set(card.functions).intersection(sharing.allowed):
        return None
    if (card.model or "").startswith("BlueField"):
        return _refusal(card, f"a reset of the {card.model} would take down its Arm side")
    if set(card.functions).intersection(sharing.multi_host):
        return _refusal(card, "the card also serves other hosts, which a reset would cut off")
    return None


def described_refusal(card: Card, sharing: Sharing) -> Optional[Finding]:
    """A host cannot see a card's other hosts. The board's description only says that it is made for them."""
    program = find_program(*flint.PROGRAMS)
    if program is None or set(card.functions).intersection(sharing.allowed):
        return None
    output = run([program, "-d", card.pci, "query", "full"], timeout=180)
    if not output.ok and card.family == "mlx5":
        return _refusal(card, f"the board may be a multi-host one, since its query failed: {output.error_text()}")
    if re.search(r"(?mi)^Description:.*multi[- ]?host", output.stdout):
        return _refusal(card, "the board is a multi-host one, and a reset would cut off any other host that it serves")
    return None


def _refusal(card: Card, seen: str) -> Finding:
    fix = f'power-cycle it with all of its sides idle, or allow it: rdma_activation_reset_shared: ["{card.pci}"]'
    return Finding("reset-card-shared", card.pci, seen, "a card that only this host depends on", fix)
