"""The plan and the table say each thing once."""

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.build import build_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.files import FORMATS
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.terminal import as_text, plan_view, report_view
from support.racks import make_rack
from support.recorded import host_with, loopback_results, since

RAILS = [{"slot": slot} for slot in range(1, 9)]
NAMED = {"rdma_ports": {"name": "rails"}}


def plan(lines):
    return as_text(plan_view(lines), colour=False).splitlines()


def report_of(builder, *findings, variables=None):
    rack = make_rack({"gpu01": builder}, variables)
    rack.hosts["gpu01"].results.extend(loopback_results(rack.hosts["gpu01"]))
    return build_report(rack, {"gpu01": findings})


def table(report):
    lines = as_text(report_view(report), colour=False).partition("\n\n")[0].splitlines()
    return [" ".join(line.split()) for line in lines[1:]]


def test_similar_hosts_share_their_lines_and_keep_their_own_values():
    lines = [
        (f"gpu0{number}", change)
        for number in (1, 2)
        for change in ("load mlx5_ib", f"set 10.0.0.{number}/24 and fd00::1/64 on 0x0002c9030000001{number}")
    ]
    assert plan([*lines, ("gpu01", "install opensm")]) == [
        "gpu01, gpu02",
        "  - load mlx5_ib",
        "  - set ADDRESS and fd00::1/64 on GUID",
        "    gpu01 10.0.0.1/24 0x0002c90300000011, gpu02 10.0.0.2/24 0x0002c90300000012",
        "gpu01",
        "  - install opensm",
    ]


def test_two_addresses_of_one_host_are_two_lines():
    assert plan([("a", "add 10.0.0.1/24"), ("a", "add 10.0.1.1/24")])[1:] == [
        "  - add 10.0.0.1/24",
        "  - add 10.0.1.1/24",
    ]


def test_a_large_plan_names_every_host_in_few_lines():
    hosts = [*(f"gpu{number:03}.example" for number in range(1, 1000) if number != 500), "head"]
    lines = plan((host, f"add 10.0.{at // 250}.{at % 250}/16") for at, host in enumerate(hosts))
    assert lines[0] == "gpu[001:499].example, gpu[501:999].example, head"
    assert len(lines) < 8


def test_a_healthy_host_of_eight_rails_takes_one_line():
    assert table(report_of(host_with(*RAILS), variables=NAMED)) == [
        "gpu01 8 ports rails IB ACTIVE 200 20.39.1002 proven (loopback)"
    ]


def test_a_warning_of_the_host_is_said_once():
    report = report_of(host_with(*RAILS), Finding("memlock-low", "host", "64 KiB", "unlimited", "raise it", "warning"))
    assert table(report) == [
        "gpu01 8 ports IB ACTIVE 200 20.39.1002 proven (loopback)",
        "gpu01 host - - - - memlock-low",
    ]
    assert FORMATS["html"](report).count('href="#warning-memlock-low"') == 1


def test_a_lost_port_has_a_row_of_its_own():
    builder = since(host_with(*RAILS), host_with(*RAILS[:-1]), **NAMED)
    report = report_of(builder, Finding("port-not-found", "0000:48:00.0", "gone", "a card", "fit it"), variables=NAMED)
    assert table(report) == [
        "gpu01 7 of 8 rails IB ACTIVE 200 20.39.1002 proven (loopback)",
        "gpu01 mlx5_7/1 rails IB missing - - port-not-found",
    ]
    page = FORMATS["html"](report)
    assert (page.count("proven (loopback)"), page.count("rails missing")) == (7, 1)
