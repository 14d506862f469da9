"""JUnit XML reports: each test's duration and outcome."""

import math
import os
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from isingcore import UsageError

Outcome = Literal["passed", "failed", "error", "skipped"]

_OUTCOMES: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}
_STATUSES = {"notrun": "skipped", "disabled": "skipped"}  # GoogleTest and CTest may say it only there.
_NO_TIMES = ("", "NaN", "undefined", "null")  # JavaScript's words for a test that was not timed.


@dataclass(frozen=True, kw_only=True)
class JUnitCase:
    """One test in one report. `seconds` is None where the report gives no time."""

    classname: str
    name: str
    seconds: float | None
    outcome: Outcome
    properties: tuple[tuple[str, str], ...] = ()

    @property
    def key(self) -> str:
        """The dotted name that `junit_key` gives for this test's id."""
        return f"{self.classname}.{self.name}" if self.classname else self.name

    @property
    def failed(self) -> bool:
        return self.outcome in ("failed", "error")


def junit_key(test_id: str) -> str:
    """Turn ``tests/test_a.py::TestB::test_c[x]`` into ``tests.test_a.TestB.test_c[x]``, as pytest does."""
    address, bracket, parameters = test_id.strip().partition("[")
    path, *names = address.split("::")
    if names:
        path = path.replace("\\", "/").replace("/", ".").removesuffix(".py")
    return ".".join([path, *names]) + bracket + parameters


def read_junit(path: str | os.PathLike[str]) -> list[JUnitCase]:
    """Return one case for each test. Repeated entries add their times and keep the worst outcome."""
    try:
        root = ElementTree.parse(path).getroot()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UsageError(f"{path} is not well-formed XML: {error}. Write the report again.") from None
    if _tag(root) not in ("testsuites", "testsuite"):
        raise UsageError(
            f"{path} starts with <{_tag(root)}>, not <testsuites> or <testsuite>, so it is not a JUnit "
            "report. pytest writes one with --junitxml."
        )
    cases: dict[str, JUnitCase] = {}
    for number, element in enumerate((each for each in root.iter() if _tag(each) == "testcase"), 1):
        if len(element) or element.attrib.keys() - {"time"}:  # Else pytest's trace of an interrupted test.
            case = _case(element, path, number)
            cases[case.key] = _merged(cases[case.key], case) if case.key in cases else case
    return list(cases.values())


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _case(element: ElementTree.Element, path: object, number: int) -> JUnitCase:
    """Jest and others write a test without a title as it is, and a space where a suite's title would be."""
    classname, name = element.get("classname", "").strip(), element.get("name", "").strip()
    tags = {_tag(child) for child in element} | {_STATUSES.get(element.get("status", ""))}
    return JUnitCase(
        classname=classname if name else "",
        name=name or classname or f"(nameless test case {number})",
        seconds=_seconds(element.get("time", "").strip(), f"{path}, test case {number} ({name})"),
        outcome=next((outcome for tag, outcome in _OUTCOMES.items() if tag in tags), "passed"),
        properties=tuple((p.get("name", ""), p.get("value", "")) for p in element.iterfind(".//{*}property")),
    )


def _seconds(text: str, place: str) -> float | None:
    if text in _NO_TIMES:
        return None
    try:  # Maven's Surefire groups thousands, as in 1,234.5. A comma alone could mean either thing.
        seconds = float(text.replace(",", "") if "," in text.rpartition(".")[0] else text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise UsageError(f'{place} has time="{text}". Give seconds of at least 0, with a decimal point.')
    return seconds


def _merged(first: JUnitCase, second: JUnitCase) -> JUnitCase:
    times = [case.seconds for case in (first, second) if case.seconds is not None]
    return JUnitCase(
        classname=first.classname,
        name=first.name,
        seconds=sum(times) if times else None,
        outcome=min(first.outcome, second.outcome, key=["failed", "error", "passed", "skipped"].index),
        properties=first.properties + second.properties,
    )
