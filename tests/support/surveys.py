"""Surveys a sandbox as a run does."""

from ansible_collections.linkup.rdma.plugins.module_utils.survey import TOPICS
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.surveying import (
    EvidenceResult,
    read_result,
    survey_step,
)


def evidence_of(rack, host, topics=TOPICS, ahead=None):
    """What the evidence module returns."""
    return rack.module(host, "evidence", survey_step(topics, ahead or {}).args._asdict())


def survey_of(rack, host, topics=TOPICS, ahead=None):
    returned = evidence_of(rack, host, topics, ahead)
    return read_result(EvidenceResult(returned["evidence"], returned["facts"]))
