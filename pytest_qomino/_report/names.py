"""A test's id, with its parameters as they were typed."""

import re

_ESCAPE = re.compile(r"\\(\\|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(0[0-9a-f]|10)[0-9a-f]{4})")


def as_typed(test: str) -> str:
    """Undo pytest's escapes, but for those of characters that cannot be seen."""
    file, colons, name = test.partition("::")
    return file + colons + _ESCAPE.sub(_character, name)


def _character(escape: re.Match[str]) -> str:
    character = "\\" if escape[1] == "\\" else chr(int(escape[1][1:], 16))
    return character if character.isprintable() else escape[0]
