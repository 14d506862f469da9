"""What a test's record says of the state that it shares with other tests."""

from typing import NamedTuple

PROCESS = "the settings of a library or of the process"
"""The name of the state that every test uses."""
FIXTURE, PARAMETER = "the fixture ", "the parameter "
"""These begin the names of the values that pytest hands to several tests."""

Changes = dict[str, list[str]]
"""For each shared variable that was changed, digests that tell one change from another."""


class Sharing(NamedTuple):
    """The body of a part of the kind ``sharing``.

    Attributes:
        uses: The names of the shared variables that the test can reach, such as ``TABLE in lib.py``.
        changes: What it did to them.
        follows: The tests that changed them last before it.
        imports: The paths of the modules whose import had changed them.
    """

    uses: list[str]
    changes: Changes
    follows: list[str]
    imports: list[str]


NOTHING_SHARED = Sharing(uses=[], changes={}, follows=[], imports=[])
