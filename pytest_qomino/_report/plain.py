"""The headline of the page, and the report in plain text for a browser that runs no scripts."""

from collections.abc import Callable
from typing import Any

from pytest_qomino._core.message import plural

MAX_LISTED = 100
Json = dict[str, Any]


def headline(document: Json) -> str:
    """Return how the tests ended, and then the checks, the mutants and the reseeding."""
    parts = [*_of_tests(document), *_of_checks(document)]
    if mutation := document.get("mutation"):
        parts.append(f"{plural(mutation['num_mutants']['survived'], 'mutant')} survived")
    if document.get("reseeding"):
        parts.append(f"{plural(len(_lucky(document)), 'test')} passed by luck")
    if (selection := document["selection"]) and not document["checks"]:
        parts.append(f"{selection['num_selected']:,} of {plural(selection['num_tests'], 'test')} selected")
    return " · ".join(parts) or "No checks were made"


def _of_tests(document: Json) -> list[str]:
    tests = document["num_tests"]
    num_failed, num_tests = tests["failed"] + tests["error"], sum(tests.values())
    if not num_failed:
        return ["The run did not pass"] if document["exit_code"] and num_tests else []
    text = f"{num_failed:,} of {plural(num_tests, 'test')} failed"
    if num_subtests := document["num_failed_subtests"]:
        text += f", and {plural(num_subtests, 'subtest')}"
    return [text]


def _of_checks(document: Json) -> list[str]:
    checks, parts = document["checks"], []
    if failed := _failed_checks(document):
        parts.append(f"{len(failed):,} of {plural(len(checks), 'check')} did not pass")
    elif num_passed := document["num_checks"]["pass"]:
        parts.append(f"{plural(num_passed, 'check')} passed")
    if num_expected := sum(check["expected"] for check in checks):
        parts.append(plural(num_expected, "expected failure"))
    if num_excused := sum(check["excused"] for check in checks):
        parts.append(f"{num_excused:,} excused as noise")
    return parts


def _failed_checks(document: Json) -> list[Json]:
    not_passed = (check for check in document["checks"] if check["outcome"] != "pass")
    return [check for check in not_passed if not check["expected"] and not check["excused"]]


def _lucky(document: Json) -> list[Json]:
    tests = document["reseeding"]["tests"] if document.get("reseeding") else []
    return [test for test in tests if test["cause"] == "seed"]


def totals(document: Json) -> str:
    """Return the totals of pytest's own last line."""
    counted = document["pytest_totals"] or document["num_tests"]
    return "pytest: " + (", ".join(f"{n:,} {kind}" for kind, n in counted.items() if n) or "no tests ran")


def summary(document: Json) -> str:
    """Return the first findings of each kind."""
    lines = []
    if unproved := document["num_unproved_passes"]:
        lines.append(f"{plural(unproved, 'check')} passed on samples (not proved).")
    if selection := document["selection"]:
        lines.append(f"Selection: {selection['summary']}")
    excused = [check for check in document["checks"] if check["excused"]]
    mutants = document["mutation"]["mutants"] if document.get("mutation") else []
    survivors = [mutant for mutant in mutants if mutant["status"] == "survived"]

    def add(findings: list[Json], noun: str, entry_of: Callable[[Json, str], str]) -> None:
        for finding in findings[:MAX_LISTED]:
            lines.extend(["", entry_of(finding, _name(finding, document["typed_names"]))])
        if len(findings) > MAX_LISTED:
            lines.extend(["", f"And {plural(len(findings) - MAX_LISTED, f'more {noun}')}."])

    add(_failed_checks(document) + excused, "check", _check_entry)
    add(document["other_failures"], "failure", _failure_entry)
    add(survivors, "survivor", _survivor_entry)
    add(_lucky(document), "lucky test", _luck_entry)
    return "\n".join(lines).strip()


def _name(finding: Json, typed_names: dict[str, str]) -> str:
    test = typed_names.get(finding["test"], finding["test"])
    return " ".join(filter(None, (test, finding.get("subtest"))))


def _entry(first_line: str, facts: dict[str, str | None]) -> str:
    lines = [first_line, *(f"{key}: {value}" for key, value in facts.items() if value)]
    return "\n".join(lines).replace("\n", "\n    ")


def _check_entry(check: Json, name: str) -> str:
    places = [check["details"]["place"], *check["details"]["callers"]]
    facts = {"At": ", called from ".join(filter(None, places)), "Replay": check["replay"]}
    return _entry(f"{check['outcome'].upper()} {name}: {check['reason']}", facts)


def _failure_entry(failure: Json, name: str) -> str:
    word = "ERROR" if failure["when"] in ("collect", "setup", "teardown") else "FAILED"
    facts = {"At": failure["place"], "Replay": failure["replay"]}
    return _entry(f"{word} {name}: {failure['message']}", facts)


def _survivor_entry(mutant: Json, _: str) -> str:
    facts = {"This check would notice": mutant["check"]}
    return _entry(f"SURVIVED {mutant['path']}:{mutant['line']} {mutant['change']}", facts)


def _luck_entry(test: Json, name: str) -> str:
    first_line = f"LUCKY {name}: fails under {plural(test['num_failed'], 'other seed')}"
    return _entry(first_line, {"Reason": test["reason"], "Replay": test["replay"]})
