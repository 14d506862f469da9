"""Take each test's cost and past failures from JUnit reports."""

import re
import statistics
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from isingcore import UsageError
from isingcore.internal.files import PathLike
from qtcs._readers.records import Records, own_fault, some
from qtcs.internal.junit import JUnitCase, junit_key, read_junit


def add_history(records: Records, reports: Sequence[PathLike]) -> None:
    """A test costs its mean duration. A test that failed in any report exposes a fault of its own."""
    times: list[list[float]] = [[] for _ in records.ids]
    faults = [list(row) for row in records.faults or [()] * len(records.ids)]
    for report in reports:
        cases = read_junit(report)
        matches = _match(records.ids, cases, report)
        if not any(matches):
            holds = f"its first is {cases[0].key!r}" if cases else "it has no test cases"
            raise UsageError(
                f"No test of {report} is in {records.path}: {holds}, and the suite's ids are like "
                f"{some(records.ids, 2)}. Pass the report of a run of these tests."
            )
        for test, found in enumerate(matches):
            seconds = [
                case.seconds for case in found if case.seconds is not None and case.outcome != "skipped"
            ]
            times[test] += [sum(seconds)] if seconds else []
            if any(case.failed for case in found):
                faults[test].append(own_fault(records.ids[test]))
        matched = {case.key for found in matches for case in found}
        if strays := [case.key for case in cases if case.failed and case.key not in matched]:
            records.warnings.append(
                f"{report} has failed tests that are not in {records.path}, so they cannot be selected: "
                f"{some(strays)}. Run them as well."
            )
        if idle := [case.key for case in cases if case.outcome == "passed" and case.key not in matched]:
            records.warnings.append(
                f"{report} has {len(idle)} passed test(s) with no coverage in {records.path}, such as "
                f"{some(idle)}. They are left out of the suite and its totals."
            )
    records.faults = faults
    _set_costs(records, times)


def _set_costs(records: Records, times: list[list[float]]) -> None:
    known = [statistics.fmean(seconds) for seconds in times if seconds]
    if not known:
        records.warnings.append("The JUnit reports give no durations, so the costs stay as they were.")
        return
    typical = statistics.median(known)
    records.costs = [statistics.fmean(seconds) if seconds else typical for seconds in times]
    if untimed := [test for test, seconds in zip(records.ids, times, strict=True) if not seconds]:
        records.warnings.append(
            f"The JUnit reports give no duration for {some(untimed)}. Each costs the median, {typical:g} s."
        )


def _match(ids: Sequence[Hashable], cases: list[JUnitCase], report: PathLike) -> list[list[JUnitCase]]:
    """Find each test's cases: by its full name, or else by a shorter or simplified form of it."""
    exact = {case.key: case for case in cases}
    keys = [junit_key(str(test)) for test in ids]
    loose: dict[str, list[JUnitCase]] = defaultdict(list)
    for key in exact.keys() - set(keys):
        for alias in set(_aliases(key)):
            loose[alias].append(exact[key])
    matches = []
    for test, key in zip(ids, keys, strict=True):
        found = [exact[key]] if key in exact else sorted(loose.get(key, ()), key=lambda case: case.key)
        if len(functions := sorted({case.key.partition("[")[0] for case in found})) > 1:
            raise UsageError(
                f"The test {test!r} could be any of {some(functions)} in {report}. Give it its full name."
            )
        matches.append(found)
    return matches


def _aliases(key: str) -> Iterator[str]:
    """Other tools drop leading packages or the parameters, and LCOV allows only word characters."""
    function, bracket, parameters = key.partition("[")
    parts = function.split(".")
    for start in range(len(parts)):
        short = ".".join(parts[start:])
        for name in (short, short + bracket + parameters):
            yield name
            yield re.sub(r"\W", "_", name)
