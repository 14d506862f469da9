"""JUnit XML reports: each test's duration and outcome."""

import math
import os
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from isingcore import UsageError

Outcome = Literal["passed", "failed", "error", "skipped"]

_OUTCOMES: dict[str, Outcome] = {"failure": "failed", "error": "error", "skipped": "skipped"}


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
    address, bracket, parameters = test_id.partition("[")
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
        case = _case(element, f"{path}, test case {number}")
        cases[case.key] = _merged(cases[case.key], case) if case.key in cases else case
    return [case for case in cases.values() if case.name]


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _case(element: ElementTree.Element, place: str) -> JUnitCase:
    name = element.get("name")
    if not name:
        if not element.attrib.keys() - {"time"} and not len(
            element
        ):  # pytest's trace of an interrupted test.
            return JUnitCase(classname="", name="", seconds=None, outcome="skipped")
        raise UsageError(f"{place} has no name attribute, so it cannot be matched to a test.")
    tags = {_tag(child) for child in element}
    return JUnitCase(
        classname=element.get("classname", ""),
        name=name,
        seconds=_seconds(element.get("time", "").strip(), f"{place} ({name})"),
        outcome=next((outcome for tag, outcome in _OUTCOMES.items() if tag in tags), "passed"),
        properties=tuple((p.get("name", ""), p.get("value", "")) for p in element.iterfind(".//{*}property")),
    )


def _seconds(text: str, place: str) -> float | None:
    if not text:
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
