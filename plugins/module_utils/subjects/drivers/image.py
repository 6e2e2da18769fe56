"""Prepares an image that is being built, for cards that are not there and kernels that are not running."""

from typing import List, NamedTuple, Sequence

from ...base.finding import INFO, WHOLE_HOST, Finding
from ...base.outcome import Outcome
from ...devices import system
from ...devices.cards import Card
from ...devices.kernel_modules import IPOIB_MODULE
from ...evidence.live import collect
from ..kernel.api import INSTALLED_ROWS, Kernel, absent, check_kernel, read_kernels
from . import facts as stack
from .api import DriversResult, card_of_model
from .apply import install
from .compare import Shortfall, compare, required_modules


class _Image(NamedTuple):
    system: system.System
    stack: stack.Stack
    kernels: List[Kernel]


def prepare_image(models: Sequence[str], device_names: str, outcome: Outcome) -> None:
    cards = list(map(card_of_model, models))
    families = sorted({card.family for card in cards if card.family})
    outcome.returns(DriversResult(families))
    image = _look()
    shortfalls = _compare(image, cards, device_names)
    if shortfalls[-1].device_names:
        outcome.change_file(shortfalls[-1].device_names)
    missing = list(dict.fromkeys(name for shortfall in shortfalls for name in shortfall.packages))
    if missing:
        install(image.system, image.stack, missing, outcome, start=False)
        if not outcome.check_mode:
            image = _look()
            shortfalls = _compare(image, cards, device_names)
            if shortfalls[-1].device_names:
                outcome.change_file(shortfalls[-1].device_names)
    for change in shortfalls[-1].files:
        outcome.change_file(change)
    if not (missing and outcome.check_mode):
        for kernel in image.kernels:
            outcome.findings.extend(check_kernel(kernel, families, image.system, image.stack.modules.blocked or {}))
    outcome.findings.append(_not_proven(image, cards))


def _look() -> _Image:
    evidence = collect((*system.ROWS, *stack.STORED_ROWS, *INSTALLED_ROWS), with_cards=False)
    # The running kernel is the build machine's.
    target = system.read_system(evidence)._replace(kernel=None)
    return _Image(target, stack.read_stack(evidence, target), read_kernels(evidence))


def _compare(image: _Image, cards: Sequence[Card], device_names: str) -> List[Shortfall]:
    """One for each kernel, the newest last. An image with no kernel has one all the same."""
    names = [*required_modules(cards), IPOIB_MODULE]
    available = {kernel.release: [name for name in names if not absent(kernel, [name])] for kernel in image.kernels}
    return [
        compare(
            image.system._replace(kernel=release or None),
            cards,
            image.stack._replace(modules=image.stack.modules._replace(available=available.get(release))),
            device_names,
        )
        for release in [*available] or [""]
    ]


def _not_proven(image: _Image, cards: Sequence[Card]) -> Finding:
    releases = ", ".join(f"kernel {kernel.release}" for kernel in image.kernels) or "no kernel, as it has none yet"
    seen = (
        f"this is an image for {', '.join(str(card.model) for card in cards)} and {releases}: "
        "nothing was started, loaded, burned or probed"
    )
    fix = "check the finished image with linkup image, and provision its hosts without rdma_cards"
    return Finding("image-not-proven", WHOLE_HOST, seen, "ports proven on the hosts that boot it", fix, INFO)
