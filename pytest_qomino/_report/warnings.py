"""What a reader must know of a run before trusting the rest of its report."""

from typing import Any

_NO_TESTS = 5


def warnings_of(document: dict[str, Any]) -> list[str]:
    """Return the sentences for the top of the page."""
    found, tests, code = [], document["num_tests"], document["exit_code"]
    if document["cut_short"]:
        found.append("The run was cut short, so tests may be missing here.")
    elif code and not (tests["failed"] or tests["error"]):
        cause = "no test ran" if code == _NO_TESTS else "see its output for the cause"
        found.append(f"No test failed, but pytest ended with exit code {code}: {cause}.")
    notes = document["selection"]["notes"] if document["selection"] else []
    return found + [note for note in notes if note.startswith("Warning")]
