"""Holds the table of faults against the code that raises them and the tests that name them."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import consequences
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import FAULTS, SUBJECTS
from support.cases import CASES
from support.command import CHECKOUT


def test_each_code_is_described_once():
    counts = Counter(fault.code for subject in SUBJECTS for fault in subject.faults)
    assert [code for code, count in counts.items() if count > 1] == []


def test_each_code_is_named_by_a_test():
    paths = [path for path in (CHECKOUT / "tests").rglob("test_*.py") if path.name != Path(__file__).name]
    named = {word for path in paths for word in re.findall(r"[a-z]+(?:-[a-z]+)*", path.read_text())}
    assert sorted(FAULTS.keys() - named - {case.code for case in CASES}) == []


def test_each_code_that_is_raised_is_described():
    texts = (path.read_text() for path in (CHECKOUT / "plugins").rglob("*.py"))
    calls = (node for text in texts if "Finding(" in text for node in ast.walk(ast.parse(text)))
    raised = {
        call.args[0].value
        for call in calls
        if isinstance(call, ast.Call) and getattr(call.func, "id", None) == "Finding"
        if call.args and isinstance(call.args[0], ast.Constant)
    }
    assert "link-polling" in raised
    assert sorted(raised - FAULTS.keys()) == []


def test_only_known_codes_are_hidden_and_none_in_a_circle():
    hides = {code: fault.hides for code, fault in FAULTS.items()}
    assert sorted(set(graphlib.TopologicalSorter(hides).static_order()) - FAULTS.keys()) == []


@pytest.mark.parametrize(
    "chain",
    [
        "adapter-not-found rdma-driver-not-loaded uverbs-missing provider-missing probe-failed",
        "pci-resources-unassigned driver-probe-failed rdma-driver-not-loaded port-not-found",
        "stack-unsupported modules-missing-for-kernel umad-missing sm-bind-failed no-subnet-manager",
        "firmware-not-booting driver-probe-failed rdma-driver-not-loaded ipoib-missing",
        "port-mode-unsupported port-mode-mismatch link-polling no-subnet-manager pkey-missing ipoib-join-failed",
        "cable-error link-polling link-degraded probe-slow",
        "cable-error ethernet-link-down roce-gid-unusable probe-failed",
        "sm-receive-loop port-not-activated probe-failed",
    ],
)
def test_a_cause_hides_all_that_follows_from_it(chain):
    codes = chain.split()
    for at, cause in enumerate(codes):
        assert set(codes[at + 1 :]) <= consequences(cause)


@pytest.mark.parametrize("cause", ["link-polling", "port-mode-mismatch", "no-subnet-manager"])
def test_a_bad_link_does_not_explain_a_bad_stack_or_slot(cause):
    assert consequences(cause).isdisjoint({"uverbs-missing", "provider-missing", "memlock-low", "pcie-degraded"})
