"""A run's survey: hosts only collect, and the controller reads what they send."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from ...module_utils.base.operations import Operation
from ...module_utils.devices.survey import Survey
from ...module_utils.evidence.transport import pack_table, unpack_evidence
from ...module_utils.maintenance.cards import without_overlap
from ...module_utils.survey import READERS, TABLE, read_survey
from ..core.plan import Step
from ..core.settings import Settings
from ..registry import SUBJECTS
from .warm_up import compile_patterns

# By subject, what the first survey is to do ahead of that subject's stages.
Ahead = Mapping[str, Mapping[str, Any]]

# Made on import, which happens once in the parent of all workers.
_PACKED_TABLE = pack_table(TABLE)
_WORKING_AHEAD = {subject.name: subject for subject in SUBJECTS if subject.ahead}
_FACTS = {reader.subject: TypeAdapter(reader.facts) for reader in READERS if reader.subject in _WORKING_AHEAD}
compile_patterns()


class EvidenceArgs(NamedTuple):
    table: str
    topics: Sequence[str]
    ahead: Ahead
    reuse: bool


class EvidenceResult(NamedTuple):
    """`facts` are those of the subjects that work ahead. The controller reads all others from the `evidence`."""

    evidence: str = ""
    facts: Mapping[str, Any] = {}


EVIDENCE = Operation("evidence", EvidenceArgs, EvidenceResult, read_only=True)


def work_ahead(settings: Settings) -> Ahead:
    requests = ((name, subject.ahead(settings)) for name, subject in _WORKING_AHEAD.items() if subject.ahead)
    return {name: request for name, request in requests if request}


def selected(ahead: Ahead, run_tags: Collection[str], skip_tags: Collection[str]) -> Ahead:
    """Leaves out a subject unless the tags certainly let its stages run."""

    def runs(tag: str | None) -> bool:
        return not {"all", tag}.isdisjoint(run_tags) and {"all", "tagged", tag}.isdisjoint(skip_tags)

    return {name: each for name, each in ahead.items() if all(runs(stage.tag) for stage in _WORKING_AHEAD[name].stages)}


def survey_step(topics: Sequence[str], ahead: Ahead, *, reuse: bool = False) -> Step:
    """With `reuse`, a host may answer from what the slow firmware tools printed earlier."""
    return Step(EVIDENCE, EvidenceArgs(_PACKED_TABLE, without_overlap(topics), ahead, reuse))


def read_result(result: EvidenceResult) -> Survey:
    survey = read_survey(unpack_evidence(result.evidence))
    survey.facts.update({name: _FACTS[name].validate_python(facts) for name, facts in result.facts.items()})
    return survey
