"""The report in plain text, for a browser that runs no scripts."""

from typing import Any

from pytest_qomino._core.message import plural

MAX_LISTED = 100


def headline(document: dict[str, Any]) -> str:
    """Return how the tests ended, which a count of checks does not tell."""
    tests, checks = document["num_tests"], document["num_checks"]
    failed, others = tests["failed"] + tests["error"], len(document["checks"]) - checks["pass"]
    if failed:
        return f"{failed:,} of {plural(sum(tests.values()), 'test')} failed"
    if document["exit_code"]:
        return "The run did not pass"
    return f"No test failed, but {plural(others, 'check')} did not pass" if others else "No test failed"


def summary(document: dict[str, Any]) -> str:
    """Return the totals, and the first failures of each kind."""
    lines = [
        f"{title}: " + (", ".join(f"{n:,} {kind}" for kind, n in document[key].items() if n) or "none")
        for title, key in (("Tests", "num_tests"), ("Checks", "num_checks"))
    ]
    if selection := document["selection"]:
        lines.append(f"Selection: {selection['summary']}")
    checks = [check for check in document["checks"] if check["outcome"] != "pass"]
    for failures, noun in ((checks, "more check"), (document["other_failures"], "more failure")):
        for failure in failures[:MAX_LISTED]:
            lines += ["", *_entry(failure, document["typed_names"])]
        if len(failures) > MAX_LISTED:
            lines += ["", f"And {plural(len(failures) - MAX_LISTED, noun)}."]
    return "\n".join(lines)


def _entry(failure: dict[str, Any], typed_names: dict[str, str]) -> list[str]:
    name = " ".join(filter(None, (typed_names.get(failure["test"], failure["test"]), failure["subtest"])))
    if "outcome" in failure:
        word, text, place = failure["outcome"], failure["reason"], (failure["details"] or {}).get("place")
    else:
        word = "error" if failure["when"] in ("collect", "setup", "teardown") else "failed"
        text, place = failure["message"].replace("\n", "\n    "), failure["place"]
    facts = {"At": place, "Replay": failure["replay"]}
    return [
        f"{word.upper()} {name}: {text}",
        *(f"    {key}: {value}" for key, value in facts.items() if value),
    ]
