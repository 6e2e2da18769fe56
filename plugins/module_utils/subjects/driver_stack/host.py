"""A host, or an image, whose stack is to be changed."""

from typing import List, NamedTuple, Sequence, Type

from ...devices import adapters, packages, system
from ...devices.cards import Card
from ...devices.system import DEBIAN, EL, SUSE, System
from ...evidence.live import collect
from ..drivers.api import card_of_model
from ..kernel.api import INSTALLED_ROWS, kernels_to_serve, live_facts, read_kernels
from . import facts
from .tools.apt import Apt
from .tools.base import PackageTool
from .tools.rpm import Dnf, Zypper

_TOOLS = {DEBIAN: Apt, EL: Dnf, SUSE: Zypper}


class Host(NamedTuple):
    """`kernels` must have the stack's modules. An image has no running kernel, and its cards have no addresses."""

    system: System
    cards: List[Card]
    kernels: List[str]
    facts: facts.Facts
    is_image: bool

    @property
    def tool(self) -> Type[PackageTool]:
        return _TOOLS[packages.require_supported(self.system)]


def look(models: Sequence[str]) -> Host:
    """With `models`, this is an image that must serve such cards."""
    if models:
        evidence = collect((*system.ROWS, *INSTALLED_ROWS, *facts.ROWS), [facts.TOPIC], with_cards=False)
        target = system.read_system(evidence)._replace(kernel=None, boot_id=None)
        kernels = [kernel.release for kernel in read_kernels(evidence)]
        return Host(target, list(map(card_of_model, models)), kernels, facts.read(evidence), True)
    evidence = collect((*system.ROWS, *adapters.ROWS, *facts.ROWS), [facts.TOPIC])
    running, cards = system.read_system(evidence), adapters.read_adapters(evidence).cards
    return Host(running, cards, kernels_to_serve(live_facts(running)), facts.read(evidence), False)
