"""A row of the history's table of mutants."""

import json
from typing import NamedTuple


class Finding(NamedTuple):
    """What some tests made of one mutant. Shards that ran different tests each have their own.

    Attributes:
        function: The key of the function that holds the mutant; empty for code that runs on import.
        version: The digest of that code.
        killed_by: The JSON list of the tests that caught it.
        tests: The digests of the ids of the tests that this is about, with spaces between.
        parts: The id of the group of parts on which those tests depend; empty if they are not known.
        details: JSON with the ``note``, the ``evidence`` and the tests that were ``left_out``.
    """

    mutant: str
    path: str
    function: str
    version: str
    status: str
    killed_by: str
    tests: str
    parts: str
    details: str
    recorded_at: float

    @property
    def killers(self) -> list[str]:
        return list(json.loads(self.killed_by))

    @property
    def is_trusted(self) -> bool:
        """0.2.0 stored no ``is_confined``. It believed a single timeout, and what mutants left behind."""
        return json.loads(self.details).get("is_confined") is True

    def is_well_formed(self) -> bool:
        try:
            killed_by, details = json.loads(self.killed_by), json.loads(self.details)
            return all(isinstance(test, str) for test in killed_by) and details.keys() >= _DETAILS
        except (ValueError, TypeError, AttributeError):
            return False


_DETAILS = {"note", "evidence", "left_out"}
