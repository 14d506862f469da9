"""A test's id, with its parameters as they were typed."""

import re
import unicodedata

_ESCAPE = re.compile(r"\\(\\|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(0[0-9a-f]|10)[0-9a-f]{4})")
_UNSEEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}  # Controls, formatting, surrogates and line breaks.
_PART_OF_A_WORD = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")  # Joiners, and the tags in a flag.


def as_typed(test: str) -> str:
    """Undo pytest's escapes, but for those of characters that would hide, or turn the text around."""
    file, colons, name = test.partition("::")
    return file + colons + _ESCAPE.sub(_character, name)


def _character(escape: re.Match[str]) -> str:
    character = "\\" if escape[1] == "\\" else chr(int(escape[1][1:], 16))
    is_unseen = unicodedata.category(character) in _UNSEEN_CATEGORIES
    return escape[0] if is_unseen and not _PART_OF_A_WORD.match(character) else character
