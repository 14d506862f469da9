"""What a reader must know of a run before trusting the rest of its report."""

from typing import Any


def warnings_of(document: dict[str, Any]) -> list[str]:
    """Return the sentences for the top of the page."""
    found = ["The run was cut short, so tests may be missing here."] * document["cut_short"]
    notes = document["selection"]["notes"] if document["selection"] else []
    return found + [note for note in notes if note.startswith("Warning")]
