"""All that Linkup knows of one host, and how a subject adds its facts to that."""

from typing import Any, Callable, Dict, Generic, List, NamedTuple, Optional, Sequence, Type, TypeVar, cast

from ..evidence.evidence import Evidence
from ..evidence.rows import Row
from .adapters import Adapters
from .cards import Card
from .logs import Logs
from .platforms import Platform
from .port_record import Record
from .ports import Port
from .system import System

Facts = TypeVar("Facts")


class Survey(NamedTuple):
    """Whatever the evidence does not show is None.

    `all_cards` and `all_ports` say whether a card or port that is not listed is really absent.
    `platform` is None for Linux. `left_out` are no ports of the host, and serve only to say so.
    `facts` are those of the subjects, each taken out by its FactReader.
    """

    system: System
    cards: List[Card]
    ports: List[Port]
    logs: Logs
    platform: Optional[Platform]
    all_cards: bool
    all_ports: bool
    record: Optional[Record]
    left_out: List[Port]
    facts: Dict[str, Any]

    @property
    def adapters(self) -> Adapters:
        return Adapters(self.cards, self.ports, self.left_out)


class FactReader(Generic[Facts]):
    """A subject's rows in the table of evidence, and how it reads them. `read` sees the earlier subjects' facts."""

    def __init__(
        self, subject: str, facts: Type[Facts], rows: Sequence[Row], read: Callable[[Evidence, Survey], Facts]
    ) -> None:
        self.subject, self.facts, self.rows, self.read = subject, facts, rows, read

    def of(self, survey: Survey) -> Facts:
        return cast(Facts, survey.facts[self.subject])

    def replaced(self, survey: Survey, facts: Facts) -> Survey:
        return survey._replace(facts={**survey.facts, self.subject: facts})
