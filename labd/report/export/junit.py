"""Findings as JUnit XML.

GitLab shows the text of a failure and not its `message`, and Jenkins leads with the `message`, so both hold it. GitLab
keeps only one of the cases that share a class and a name. Jenkins takes a class's last dot as the end of its package.
"""

from collections import Counter
from io import BytesIO

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite

from labd.report.findings import Findings

_RESULTS = {"failed": Failure, "error": Error, "skipped": Skipped}
_MOST_WARNINGS = 50


def junit(findings: Findings) -> bytes:
    label = " (simulated)" * findings.simulated
    suite = TestSuite(_text(findings.suite + label))
    suite.add_property("title", _text(findings.title))
    if findings.simulated:
        suite.add_property("simulated", "true")
    seen: Counter[str] = Counter()
    cases = []
    for check in findings.checks:
        name = _text(" ".join(check.name.split()))
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        case = TestCase(name, _text(f"labd.{findings.suite.replace('.', '_')}{label}"), 0)
        message = _text(check.message + label)
        if check.outcome == "passed":
            case.system_out = _output(message)
        else:
            result = _RESULTS[check.outcome](message)
            result.text = message
            case.result = [result]
        cases.append(case)
    if cases and findings.warnings:
        # On a case, since GitLab reads nothing of a suite's own.
        cases[0].system_err = _output(_text("\n".join(findings.warnings[:_MOST_WARNINGS])))
    suite.add_testcases(cases)
    whole, file = JUnitXml("labd"), BytesIO()
    whole.add_testsuite(suite)
    whole.update_statistics()  # type: ignore[no-untyped-call]
    whole.write(file)
    return file.getvalue() + b"\n"


def _text(text: str) -> str:
    """XML cannot hold most control characters, even as references, so they are spelt out."""
    return "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)


def _output(text: str) -> str:
    """In a case's output, both servers take `[[ATTACHMENT|path]]` as an order to attach a file."""
    return text.replace("[[ATTACHMENT", "[ [ATTACHMENT")
