"""What a reader must know of a run before trusting the rest of its report."""

from typing import Any

from pytest_qomino._core.message import plural

_NO_TESTS = 5


def warnings_of(document: dict[str, Any]) -> list[str]:
    """Return the sentences for the top of the page."""
    found, tests, code = [], document["num_tests"], document["exit_code"]
    if document["cut_short"]:
        found.append("The run was cut short, so tests may be missing here.")
    elif code and not (tests["failed"] or tests["error"]):
        cause = "no test ran" if code == _NO_TESTS else "see its output for the cause"
        found.append(f"No test failed, but pytest ended with exit code {code}: {cause}.")
    if selection := document["selection"]:
        found += [note for note in selection["notes"] if note.startswith("Warning")]
    if mutation := document.get("mutation"):
        found += _of_mutants(mutation)
    if document.get("reseeding") and not document["reseeding"]["is_complete"]:
        found.append("Not every test was reseeded, so more may pass by luck.")
    return found


def _of_mutants(mutation: dict[str, Any]) -> list[str]:
    found = []
    if not mutation["is_complete"]:
        found.append("Not every mutant has a result, so more may survive.")
    if narrowed_to := mutation.get("narrowed_to"):
        found.append(f"The score of the mutants is only of {', and of '.join(narrowed_to)}.")
    if left_out := mutation["left_out"]:
        tests = plural(len(left_out), "test")
        found.append(f"The mutants ran without {tests}. A survivor may be no gap in the whole suite.")
    return found
