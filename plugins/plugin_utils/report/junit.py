"""The report as JUnit XML: a suite for each host, and a case for the host, each wanted port and each other subject."""

from xml.etree import ElementTree

from ...module_utils.base.finding import ERROR, WHOLE_HOST
from ..core.text import printable
from .model import FindingReport, HostReport, Report


def junit_report(report: Report) -> str:
    suites = ElementTree.Element("testsuites", name="linkup")
    for name, host in report.hosts.items():
        suites.append(_suite(printable(name), host))
    _count(suites)
    ElementTree.indent(suites)
    return ElementTree.tostring(suites, encoding="unicode", xml_declaration=True) + "\n"


def _suite(name: str, host: HostReport) -> ElementTree.Element:
    by_subject: dict[str, list[FindingReport]] = {
        WHOLE_HOST: [],
        **{port.label: [] for port in host.ports if port.wanted},
    }
    for finding in host.findings:
        by_subject.setdefault(finding.subject, []).append(finding)
    suite = ElementTree.Element("testsuite", name=name)
    for subject, findings in by_subject.items():
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=printable(subject))
        errors = [finding for finding in findings if finding.severity == ERROR]
        others = [finding for finding in findings if finding.severity != ERROR]
        if errors:
            message = printable(f"{errors[0].code}: {errors[0].seen}")
            ElementTree.SubElement(case, "failure", type=errors[0].code, message=message).text = _words(errors)
        elif host.verdict == "unknown":
            ElementTree.SubElement(case, "skipped", message="the evidence does not tell")
        if others:
            ElementTree.SubElement(case, "system-out").text = _words(others)
    _count(suite)
    return suite


def _words(findings: list[FindingReport]) -> str:
    return "\n".join(
        printable(line)
        for item in findings
        for line in (f"{item.severity} {item.code}", f"seen: {item.seen}", f"wanted: {item.wanted}", f"fix: {item.fix}")
    )


def _count(element: ElementTree.Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped", "skipped")):
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
