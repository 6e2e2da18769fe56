"""The rules about one host, on the tables in support/cases, and how their findings bear on each other."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import FAULTS
from support.cases import CASES
from support.cases.building import (
    GAVE_UP,
    NO_BAR,
    NO_FIRMWARE,
    OTHER_SYMBOL,
    PCI,
    PORT,
    STARTED,
    UNATTACHED,
    logged,
    roce,
    said,
    slot,
    with_opensm,
)
from support.hosts import HostBuilder, healthy
from support.pasted import (
    NO_CLASS,
    REFUSED_TYPE,
    Pasted,
    failed_bind,
)
from support.racks import codes_of, findings_of

each_case = pytest.mark.parametrize("case", CASES, ids=[case.code for case in CASES])


@each_case
def test_one_cause_gives_one_finding_with_its_evidence(case):
    findings = findings_of(case.broken, rdma_ports=case.ports or [])
    assert [(finding.code, finding.severity) for finding in findings] == [(case.code, case.severity)]
    assert case.quote in f"{findings[0].seen}\n{findings[0].fix}"


@each_case
def test_a_near_case_does_not(case):
    assert codes_of(case.near, rdma_ports=case.ports or []) == list(case.instead)


@pytest.mark.parametrize(
    ("distribution", "command"),
    [
        ("debian", "apt-get install --reinstall ibverbs-providers"),
        ("centos7", "yum reinstall libibverbs"),
        ("leap", "zypper install --force libibverbs"),
    ],
)
def test_a_fix_is_the_distribution_s_own_command(distribution, command):
    assert [finding.fix for finding in findings_of(healthy(distribution).without("/etc/libibverbs.d/*"))] == [command]


@given(st.randoms(use_true_random=False))
@settings(max_examples=30)
def test_any_mixture_of_pasted_lines_gives_findings_that_are_described(random):
    lines = [line for case in CASES if isinstance(case.broken, Pasted) for line in case.broken.text.splitlines()]
    mixture = [line[: random.choice((20, 60, 400, 400))] for line in random.sample(lines, 25)]
    for finding in findings_of(Pasted(*mixture)):
        assert finding.code in FAULTS
        assert "None" not in f"{finding} {finding.wanted}"


def test_a_stated_mode_ends_the_talk_of_an_old_attempt_at_another():
    host = with_opensm(roce().output("dmesg", REFUSED_TYPE), failed_bind(NO_CLASS))
    assert codes_of(host) == ["port-mode-unsupported"]
    assert codes_of(host, rdma_ports={"mode": "eth"}) == []


def test_a_mode_that_the_card_has_refused_is_not_one_to_provision_again():
    [finding] = findings_of(roce().output("dmesg", REFUSED_TYPE), rdma_ports={"mode": "ib"})
    assert (finding.code, finding.severity) == ("port-mode-unsupported", "error")


def test_a_driver_that_no_card_needs_fails_no_host():
    assert [finding.severity for finding in findings_of(healthy().output("dmesg", OTHER_SYMBOL("hfi1")))] == ["warning"]


def test_faults_that_do_not_follow_from_each_other_are_all_told():
    host = slot(8).without("/etc/libibverbs.d/*").text(f"{PORT}/state", "2: INIT")
    assert codes_of(host) == ["provider-missing", "no-subnet-manager", "pcie-degraded"]


def test_a_fault_of_one_card_hides_nothing_on_another():
    host = logged(healthy(state="INIT").card("0000:81:00.0"), STARTED)
    host.output("dmesg", said(NO_FIRMWARE, GAVE_UP, pci="0000:81:00.0"))
    assert codes_of(host) == ["firmware-not-booting", "no-subnet-manager"]


@pytest.mark.parametrize(
    ("aliases", "fix"),
    [
        ('mlxcx "pciex15b3,1013"\n', "pkg install driver/network/hermon"),
        ('hermon "pciex15b3,634a"\n', "update_drv -a -i '\"pci15b3,634a\"' hermon"),
        ('hermon "pci15b3,634a"\n', "grep hermon /var/adm/messages"),
    ],
)
def test_illumos_is_told_the_next_step_only(aliases, fix):
    host = HostBuilder().without("/*").text("/etc/driver_aliases", aliases).output("prtconf", UNATTACHED)
    [finding] = findings_of(host)
    assert finding.fix.endswith(fix)


def test_the_survey_drops_the_windows_of_other_devices():
    log = f"pci 0000:00:1c.0: BAR 13: no space for [io size 0x1000]\npci {PCI}: {NO_BAR}\n"
    assert healthy().output("dmesg", log).survey().logs.kernel == [f"pci {PCI}: {NO_BAR}"]
